"""slurm_software and the settings around it, from the inventory to the plan."""

import subprocess

import pytest
from ansible.module_utils._slurmwright.storage.mounts import parse, unmounted

from builders import LICENSED, on_system, plan, refusal

SHA = "ab" * 32
PINNED = "cuda/12.9 cudnn/9.10.2 nccl/2.32.3 mkl/2025.3 onednn/3.13.4 magma/2.9.0"
PINNED += " openmpi/5.0.11 python/3.12 conda/26.7.3 apptainer/1.4"


def further_packages(made):
    always = plan()["hosts"]["n1"]["packages"]["all"]
    return [name for name in made["hosts"]["n1"]["packages"]["all"] if name not in always]


def prefixes(software, **options):
    made = plan(slurm_software=software, **LICENSED | options)["software"]["prefixes"]
    return {"/".join(filter(None, [prefix["name"], prefix["label"]])): prefix for prefix in made}


@pytest.mark.parametrize(
    ("software", "modules"),
    [
        *((typed, PINNED) for typed in (["all"], "all", True, "yes", "[ALL]", ["all", "cuda", None])),
        ("CUDA/12.4, cuDNN ripgrep", "cuda/12.4 cudnn/9.10.2 ripgrep"),
        (["nccl"], "cuda/12.9 nccl/2.32.3"),
        (["openmpi"], "openmpi/5.0.11"),
        (["cuda/13.1", "cudnn", "nccl"], "cuda/13.1 cudnn/9.20.0 nccl/2.29.3"),
        (
            ["cuda", "cuda/13.1", "nccl", {"Name": "nccl", "CUDA": 13.1}],
            "cuda/12.9 cuda/13.1 nccl/2.32.3 nccl/2.29.3",
        ),
    ],
)
def test_the_list_as_people_type_it(software, modules):
    assert " ".join(prefixes(software)) == modules


@pytest.mark.parametrize("software", [None, "", [], False, "no"])
def test_nothing_is_installed_unless_asked_for(software):
    made = plan(slurm_software=software)
    assert (made["software"], further_packages(made), made["hosts"]["n1"]["driver"]) == (None, [], None)


def test_the_first_version_is_the_default_and_all_adds_what_came_not_before():
    def toolkits(software):
        return {name: prefix["is_default"] for name, prefix in prefixes(software).items() if "cuda" in name}

    assert toolkits(["all", "cuda/12.4"]) == {"cuda/12.9": True, "cuda/12.4": False}
    assert toolkits(["cuda/12.4", "all"]) == {"cuda/12.4": True}


def test_all_leaves_out_what_the_toolkit_lacks_and_says_so():
    made = plan(slurm_software=["cuda/13.1", "all"], **LICENSED)
    assert "magma" not in [prefix["name"] for prefix in made["software"]["prefixes"]]
    assert "no version of magma is known to work with CUDA 13.1" in made["warnings"]


@pytest.mark.parametrize(
    ("software", "message"),
    [
        ({"cuda": "12.9"}, "it is a mapping"),
        ([{"cuda": "12.9"}], "the entry with cuda has no name"),
        ([{"name": "cuda", "version": "12.9"}], "The version goes in the name"),
        ([{"name": "cuda/8.0", "pth": "/x"}], "did you mean path?"),
        (["../etc"], "cannot be a module's name"),
        (["cuda/12.9/../.."], "cannot be a module's name"),
        (["cuda=12.9"], "Write NAME or NAME/VERSION"),
        (["modulefiles"], "cannot be a module's name"),
        (["cuda/12"], "MAJOR.MINOR"),
        (["cuda/11.8"], "{name: cuda/11.8, path: /usr/local/cuda-11.8}"),
        ([{"name": "cuda", "path": "/x"}], "has no version"),
        (
            [{"name": "cuda/8.0", "path": "tools/cuda"}],
            "path of cuda/8.0: 'tools/cuda' is not a plain absolute",
        ),
        ([{"name": "cuda/8.0", "path": "/x", "minimal": True}], "nothing is installed for it"),
        ([{"name": "cuda/8.0", "path": "/x"}, "cudnn"], "no version of cudnn is known to work with CUDA 8.0"),
        ([{"name": "openmpi/4.1.8", "source": "/x.tar"}], "has no sha256"),
        ([{"name": "openmpi/4.1.8", "sha256": "abc"}], "not a SHA-256 checksum"),
        ([{"name": "openmpi/4.1.8", "sha256": SHA, "configure": "--prefix=/usr"}], "no --prefix"),
        ([{"name": "nccl/2.1", "sha256": SHA}], "Only openmpi can"),
        ([{"name": "nccl", "cuda": "13.1"}], "cuda/13.1, which is not listed"),
        (["all", {"name": "cuda", "minimal": True}], "listed twice, with different fields"),
        ([{"name": "cuda", "minimal": True}, "magma"], "magma/2.9.0 needs cuBLAS"),
        (["jq", "jq/1.7"], "both with and without a version"),
        ([{"name": "jq", "env": {"PATH": "/x"}}], "replace all of PATH"),
        ([{"name": "jq", "env": {"A": "x\ny"}}], "line break"),
    ],
)
def test_bad_entries_are_refused_with_their_cause(software, message):
    assert message in refusal(plan, slurm_software=software, **LICENSED)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"slurm_accept_licenses": []}, "under NVIDIA's licence terms, which you have not accepted"),
        ({"slurm_accept_licenses": "NVIDIA"}, "add intel to this list"),
        ({"slurm_accept_licenses": True}, "Write [nvidia, intel]"),
        ({"slurm_default_modules": "cudn"}, "did you mean cudnn?"),
        ({"slurm_default_modules": ["httpproxy"]}, "there is no module 'httpproxy'"),
        ({"slurm_software_root": "/usr/"}, "not a folder of its own"),
        ({"slurm_build_packages": ["--purge"]}, "not the name of a package"),
        ({"slurm_proxy": "proxy.example.org:3128"}, "not a web address"),
        ({"slurm_ca_bundle": "/nonexistent.pem"}, "cannot be read"),
        ({"slurm_ca_bundle": __file__}, "PEM format"),
        ({"slurm_nccl_config": {"DEBUG": "WARN"}}, "not the name of a parameter"),
        ({"slurm_mca_params": {"btl": "self\npml = x"}}, "line break"),
        ({"slurm_mca_params": {"btl_tcp_if_include": "a", "btl_tcp_if_exclude": "b"}}, "exclude each other"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(variables, message):
    assert message in refusal(plan, slurm_software="all", **LICENSED | variables)


@pytest.mark.parametrize(
    "variable", ["slurm_proxy", "slurm_conda_mirror", "slurm_pip_index", "slurm_nvidia_mirror"]
)
@pytest.mark.parametrize("address", ["https://me:hunter2@example.org", "me:hunter2@example.org:3128"])
def test_a_password_in_an_address_is_refused_and_not_shown(variable, address):
    message = refusal(plan, **{variable: address})
    assert "user name or password" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("server", ["[2001:db8::1", "pip.example.org:80a", "pip.example.org:99999"])
def test_an_address_with_a_broken_server_is_refused(server):
    assert "not a web address" in refusal(plan, slurm_pip_index=f"http://{server}/simple")


@pytest.mark.parametrize("setting", ["slurm_pip_index", "slurm_conda_mirror"])
def test_a_mirror_of_unsigned_packages_needs_https_unless_it_is_the_host_itself(setting):
    assert "could swap a package" in refusal(plan, **{setting: "http://[2001:db8::1]:81/simple"})
    for address in ("https://mirror.example.org", "http://127.0.0.1:8080", "http://localhost/a"):
        assert plan(**{setting: address})


def test_only_the_certificates_of_a_bundle_reach_the_hosts(tmp_path):
    key, certificate, saved = tmp_path / "key", tmp_path / "certificate", tmp_path / "saved on windows.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    saved.write_text("\ufeff" + key.read_text() + certificate.read_text(), newline="\r\n")
    assert plan(slurm_ca_bundle=str(saved))["downloads"]["certificates"] == certificate.read_text()


def test_a_sites_own_install_needs_no_licence_and_no_compiler():
    made = plan(slurm_software=[{"name": "cuda/8.0", "path": "/tools/cuda-8.0/"}], slurm_build_packages=[])
    assert 'local prefix = "/tools/cuda-8.0"' in made["software"]["prefixes"][0]["module"]
    assert further_packages(made) == ["lmod"]


def test_a_sites_folder_must_be_on_some_host():
    options = {"slurm_software": [{"name": "cuda/8.0", "path": "/tools"}]}
    lacks = {"software": {"missing": ["/tools"]}}
    assert "(n2): /tools is missing" in plan(probes={"n2": lacks}, **options)["warnings"]
    assert "no host has the folder" in refusal(
        plan, probes=dict.fromkeys(["head", "n1", "n2"], lacks), **options
    )


def test_a_tree_whose_file_system_is_not_mounted_is_refused():
    fstab = (
        "/dev/a / ext4 defaults\n# old:/ /opt nfs\nserver:/s /opt/software/ nfs ro\n/dev/b /opt/soft xfs rw\n"
    )
    assert unmounted("/opt/software/x", fstab, parse("/dev/a / ext4 rw")) == "/opt/software"
    assert (
        unmounted("/opt/software/x", fstab, parse("/dev/a / ext4 rw\nserver:/s /opt/software nfs ro")) is None
    )
    probes = {"n1": {"software": {"unmounted": "/opt/software"}}}
    assert "(n1): /opt/software is in /etc/fstab" in refusal(plan, probes=probes, slurm_software=["jq"])


def test_another_architecture_is_refused():
    probes = {"n1": {"system": {"machine": "aarch64"}}}
    assert "this is aarch64" in refusal(plan, probes=probes, slurm_software=["jq"])


def test_default_stands_for_the_usual_build_packages():
    assert {"cmake", "libsnappy-dev", "htop"} <= set(
        further_packages(plan(slurm_build_packages="default, htop"))
    )


@pytest.mark.parametrize(
    ("version", "system", "compiler"),
    [
        ("12.2", "debian13", "g++-12"),
        ("12.6", "debian13", "g++-13"),
        ("12.9", "debian13", "g++"),
        ("12.2", "debian12", "g++"),
    ],
)
def test_each_toolkit_gets_a_compiler_that_it_accepts(version, system, compiler):
    made = plan(probes=on_system(system, {}), slurm_software=[f"cuda/{version}"], **LICENSED)
    assert [name for name in further_packages(made) if name.startswith("g++")][-1] == compiler


def test_a_prefix_keeps_its_folder_until_its_recipe_changes():
    def key(software, **options):
        return prefixes(software, **options)["openmpi/5.0.11"]["key"]

    settings = {"slurm_conda_mirror": "/srv/mirror", "slurm_mca_params": {"pml": "ob1"}}
    assert key(["cuda", "openmpi"]) == key(["all"], **settings)
    assert key(["cuda", "openmpi"]) != key(["cuda/12.4", "openmpi"])


@pytest.mark.parametrize(("version", "has_pmi2"), [("4.1.8", True), ("5.0.7", False)])
def test_a_source_build_has_cuda_and_the_pmi_of_its_release(version, has_pmi2):
    made = prefixes(
        [{"name": f"openmpi/{version}-ucx", "sha256": SHA.upper(), "configure": "--with-ucx --with-ofi"}]
    )
    build = made[f"openmpi/{version}-ucx"]
    flags = build["recipe"]["configure"]
    assert f"--with-cuda=/opt/software/.store/{made['cuda/12.9']['key']}/view" in flags
    assert ("--with-pmi" in flags, flags[-2:]) == (has_pmi2, ["--with-ucx", "--with-ofi"])
    assert build["tarball"].endswith(f"/v{version[:3]}/openmpi-{version}.tar.bz2")


def test_a_source_build_keeps_to_its_own_plugins_or_the_admins():
    def override(entry, **options):
        made = prefixes([entry], **options)["openmpi/5.0.11"]
        text = made["settings"].get("etc/openmpi-mca-params-override.conf", "")
        return text.replace(made["key"], "KEY").splitlines()[1:]

    source = {"name": "openmpi/5.0.11", "sha256": SHA}
    assert override("openmpi") == []
    assert override(source) == ["mca_base_component_path=/opt/software/.store/KEY/env/lib/openmpi"]
    own = {"mca_base_component_path": "/srv/plugins"}
    assert override(source, slurm_mca_params=own) == ["mca_base_component_path=/srv/plugins"]


def test_mpi_and_nccl_follow_the_clusters_network():
    def interfaces(**options):
        made = plan(slurm_software=["openmpi"], **options)
        texts = [
            *made["software"]["prefixes"][0]["settings"].values(),
            made["hosts"]["n1"]["nccl_config"] or "",
        ]
        return [line for text in texts for line in text.splitlines() if "_if" in line.lower()]

    network = {"slurm_network": "192.0.2.0/24"}
    assert interfaces() == []
    assert interfaces(**network) == [
        "btl_tcp_if_include=192.0.2.0/24",
        "prte_if_include=192.0.2.0/24",
        "NCCL_SOCKET_IFNAME==eth0",
    ]
    own = {
        "slurm_mca_params": {"btl_tcp_if_exclude": ["lo", "docker0"], "prte_if_include": None},
        "slurm_nccl_config": {"nccl_socket_ifname": "ib0"},
    }
    assert interfaces(**network, **own) == ["btl_tcp_if_exclude=lo,docker0", "NCCL_SOCKET_IFNAME=ib0"]
