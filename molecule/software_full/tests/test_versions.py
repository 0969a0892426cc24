from softwarekit import bytes_received

WITH_OLDER = ["all", {"name": "cuda/12.4", "minimal": True}, "openssl"]
PROGRAM = '#include <cstdio>\n__global__ void k() {}\nint main() { printf("%d", CUDART_VERSION); }\n'


def test_a_second_run_changes_nothing_and_downloads_nothing(lab):
    lab.site()
    before = bytes_received(lab)
    assert lab.site("--tags=software", slurm_skip_unchanged=False).changed_hosts == set()
    # Ansible's own modules are 9 MB of it.
    assert bytes_received(lab) - before < 12_000_000


def test_a_killed_install_is_never_in_use_and_the_next_run_finishes_it(lab, user):
    root = lab.root("node0")
    run = lab.start("site", "--tags=software", slurm_software=WITH_OLDER)
    # The holder of the tree's lock is the installer. It is killed as soon as it has begun the prefix.
    kill = "until test -d /opt/software/.store/cuda-12.4-*/env; do sleep 0.02; done;"
    root.output(
        kill + " kill -KILL $(lslocks --noheadings -o PID,PATH | awk '/.store.lock$/ {print $1}')", 300
    )
    with run:
        run.kill()
    assert user.run("module load cuda/12.4").rc != 0
    assert user.run("test -e /opt/software/cuda/12.4").rc != 0
    lab.site(slurm_software=WITH_OLDER)
    user.write("version.cu", PROGRAM)
    assert user.output("module load cuda/12.4 && nvcc version.cu && srun ./a.out") == "12040"


def test_the_first_version_is_the_default_and_a_library_keeps_the_users_choice(user):
    assert user.output("module load cudnn && echo $LOADEDMODULES") == "cuda/12.9:cudnn/9.10.2"
    assert user.output("module load cuda/12.4 cudnn && echo $LOADEDMODULES") == "cuda/12.4:cudnn/9.10.2"


def test_a_package_that_the_system_has_too_stays_out_of_ssh(user):
    assert user.output("module load openssl && command -v openssl").startswith("/opt/software/openssl/")
    assert "/opt/software" not in user.output("module load openssl && ldd /usr/bin/ssh")


def test_a_module_that_is_no_longer_listed_goes_and_its_files_stay(lab, user):
    lab.site()
    assert user.run("module load cuda/12.4").rc != 0
    assert "release 12.4" in user.output("/opt/software/cuda/12.4/bin/nvcc --version")
