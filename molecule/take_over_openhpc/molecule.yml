---
# For el9-standin: RPMs with OpenHPC's names, and nodes that fetch their files, as its recipe sets them up.
scenario:
  test_sequence: [destroy, create, verify, destroy]
