#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_try_relay
short_description: Check that the mail relay takes mail from this host
description: It goes as far as naming the sender, and sends nothing.
options:
  settings:
    description: The relay, the sender and the site's certificates.
    type: dict
    required: true
"""

import smtplib
import ssl
from typing import TypedDict

from ansible.module_utils._slurmwright import mail
from ansible.module_utils._slurmwright.typed_dicts.mail import MailSettings
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    settings: MailSettings


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={"settings": {"type": "dict", "required": True}}, supports_check_mode=True
    )
    settings = module.params["settings"]
    place, sender = f"{settings['relay']['host']}:{settings['relay']['port']}", mail.sender_of(settings)
    try:
        with mail.connection(settings) as server:
            code, words = server.mail(sender)
            if code != 250:
                raise smtplib.SMTPSenderRefused(code, words, sender)
    except OSError as error:
        fix = "Check its name and port, that it admits this host, and slurm_mail_from."
        if isinstance(error, ssl.SSLCertVerificationError):
            fix = f"Name its CA in slurm_ca_bundle. On a trusted network, smtp://{place} does without TLS."
        module.fail_json(msg=f"slurm_mail_relay: {place} takes no mail from this host: {error}\n  Fix: {fix}")
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
