"""slurmdbd's database, and the accounts, users and QOS in it."""
