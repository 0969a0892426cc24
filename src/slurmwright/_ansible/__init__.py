"""The bridge between Ansible and the model."""
