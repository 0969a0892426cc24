---
# Packages that run as root, with the site's own slurmdbd, accounts, reservations, scripts and further files.
scenario:
  test_sequence: [destroy, create, verify, destroy]
