"""What doctor.yml asks of the hosts, and what it makes of their answers. Imports no Ansible."""
