"""What the scenarios with accounting share."""


def reconcile(lab, *options, **variables):
    """Only the accounts and reservations. With one QOS always declared, slurm.conf stays the same."""
    variables["slurm_qos"] = {"normal": {}} | variables.get("slurm_qos", {})
    return lab.site("--tags=accounting", "--diff", *options, slurm_allow_removals=True, **variables)


def show(lab, what, columns):
    return lab.root("node0").output(f"LC_ALL=C.UTF-8 sacctmgr -nP show {what} format={columns}").splitlines()


def associations(lab):
    return {line for line in show(lab, "assoc", "Account,User") if not line.startswith("root|")}
