---
argument_specs:
  main:
    short_description: Sends the mail that jobs ask for through the site's relay.
    author: Slurmwright
    options:
      slurm_mail_relay:
        type: str
        description: The mail server that takes the controller's mail, as HOST or HOST:PORT.
      slurm_mail_from:
        type: str
        description: The sender. By default slurm at slurm_config's MailDomain, or else at the controller's name.
