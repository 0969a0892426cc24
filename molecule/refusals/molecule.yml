---
# Bare hosts. Each test plants a fault, and sees that site.yml names it and changes nothing.
scenario:
  test_sequence: [destroy, create, verify, destroy]
