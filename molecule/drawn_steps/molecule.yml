---
# A short series of drawn steps of each kind. The series builds the lab itself, as it may have to build it anew.
scenario:
  test_sequence: [destroy, verify, destroy]
