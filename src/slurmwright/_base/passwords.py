"""Tells a password from other settings. No message shows one."""

import re

_IN_A_VALUE = re.compile(r"(?i)://[^/\s]*@|(password|passwd|token|secret)=")
# A name, and a value that is written out and not looked up.
_IN_A_FILE = re.compile(
    r"""(?mx) ://[^/\s:@]*:[^/\s$@]+@
    | (Pass|_PASS|_PWD|_PW|(?i:passw(or)?d|token|secret|(api|access|secret)[_-]?key))
      ["']?[ \t]*[=:](?!=)[ \t]*
      ("[^"$`/\n][^"$`\n]*" | '[^'/\n][^'\n]*' | (?!nil\b|true\b|false\b)[^\s"'$`/({][^\s$`(\[]*(?=\s|$))"""
)
# As the usual clients take one. The value is written out, so it starts with no $ or backtick.
_IN_A_COMMAND = re.compile(
    r"""(?x) (?: \b(?:Bearer|Authorization:[ ]*Basic)[ ]+(?=[\w.~+/-]{8}) | --(?:password|token)[ ]+
      | \b(?:mysql|mariadb)[\w-]* (?:[^\n|;]|\\\n){0,300}? \s-p
      | \bcurl\b (?:[^\n|;]|\\\n){0,300}? \s(?:-u|--user)[ ]*["']?[^\s:]*:
      | \bipmitool\b (?:[^\n|;]|\\\n){0,300}? \s-P[ ]*
      | \bldap[a-z]+\b (?:[^\n|;]|\\\n){0,300}? \s-w[ ]*
      | \bsshpass[ ]+-p[ ]* ) ["']?[^\s"'$`-]
    | PRIVATE[ ]KEY-----
    # The address of a webhook, which has its token in its path.
    | https://\S{0,99}(?:hook|/bot)\S{0,199}[/:=][\w-]{16}"""
)


def is_password(key: str, value: str) -> bool:
    # With slurmdbd, AccountingStoragePass is the path of munge's socket.
    is_socket = key == "AccountingStoragePass" and bool(re.fullmatch(r"/[\w/.-]*munge[\w/.-]*", value))
    return bool(value) and ((key.endswith("Pass") and not is_socket) or bool(_IN_A_VALUE.search(value)))


def holds_password(text: str) -> bool:
    return bool(_IN_A_FILE.search(text) or _IN_A_COMMAND.search(text))


ANOTHER_WAY = (
    "Keep job records with slurm_accounting, or with JobCompType: jobcomp/script and a vaulted script in "
    "slurm_files, which stays private."
)
