"""The data that passes between the control machine and the hosts.

The package imports this folder through a link, as slurmwright._base.typed_dicts. So its files import only
`typing` and each other.
"""
