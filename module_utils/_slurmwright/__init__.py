"""Code that the modules share. It runs on the hosts, with only the standard library of Python 3.9."""
