PYTHON ?= python3
SYSTEMS ?= debian12 debian13
JOBS ?= 2
NODES ?= 32
QUICK_SCENARIOS := default live_changes accounting software
SLOW_SCENARIOS := add_node proof interruptions sick_nodes backup_controller all_in_one own_dns refusals repairs \
	associations backup_restore job_containers storage firewalls own_repository installed \
	take_over take_over_source take_over_accounts take_over_unusual \
	real_server rehearsal safe_defaults from_release site_roles upgrade upgrade_patch \
	people policy notebook reports monitoring gpus gpu_health mig topology gpus_from_release \
	software_full software_source driver_debian driver_nvidia drawn_steps
STAND_INS := ubuntu2404-standin el9-standin
STAND_IN_SCENARIOS := default live_changes accounting upgrade_patch other_systems

export PATH := $(CURDIR)/.venv/bin:$(PATH)
READY := .venv/ready

# A run is a target such as debian13/storage.
runs = $(foreach system,$(1),$(addprefix $(system)/,$(2)))
# One system each, to stay under 20 minutes on 2 cores. The longest run starts first.
QUICK_RUNS := $(lastword $(SYSTEMS))/live_changes $(firstword $(SYSTEMS))/accounting \
	$(call runs,$(lastword $(SYSTEMS)),$(filter-out live_changes accounting,$(QUICK_SCENARIOS)))
ALL_RUNS := debian13/vm $(call runs,$(SYSTEMS),$(QUICK_SCENARIOS) $(SLOW_SCENARIOS)) \
	$(call runs,$(STAND_INS),$(STAND_IN_SCENARIOS)) el9-standin/take_over_openhpc \
	ubuntu2404-standin/monitoring $(call runs,debian13,slurm_build tutorial everything)
# Each one's output comes in one piece when it ends.
SIDE_BY_SIDE := --no-print-directory --jobs=$(JOBS) --output-sync=target

.PHONY: help setup demo demo-full lint unit scenarios test test-all list-runs drawn-cluster drawn-rehearsal mutants bench docs $(ALL_RUNS)

help:
	@echo "make demo      build a practice cluster in Docker and run a GPU job on it"
	@echo "make demo-full the same with CUDA, Open MPI and all the other software"
	@echo "make test      lint, types, unit tests and the quick scenarios"
	@echo "make test-all  the same and the slow scenarios; it goes on where it stopped"
	@echo "make mutants   plant faults in the dangerous code, and count how many the unit tests catch"
	@echo "make drawn-cluster, make drawn-rehearsal   a long series of drawn steps (see docs/lab.md)"
	@echo "make bench     time the playbooks; NODES=16 and PARTS=default make it shorter"
	@echo "make docs      write the generated pages of the manual, and the roles' READMEs"
	@echo "make setup     only build .venv/"

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or later with venv is needed."; \
		echo "  Debian, Ubuntu 24.04: apt install python3-venv"; \
		echo "  Ubuntu 22.04:         apt install python3.11-venv, then make setup PYTHON=python3.11"; \
		echo "  EL 9:                 dnf install python3.12, then make setup PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv
	@echo "Installing Ansible and the test tools into .venv/..."
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@# As pip does for a wheel. Where Python writes no bytecode itself, each run would compile the package.
	@.venv/bin/python -m compileall -q src
	@touch $@

demo-full: LAB_OPTIONS := --full
demo demo-full: $(READY)
	inventory=$$(slurmwright lab up $(LAB_OPTIONS)) && ansible-playbook -i "$$inventory" site.yml
	@echo "Log in:  .venv/bin/slurmwright lab exec node0 --user demo"
	@[ -z "$(LAB_OPTIONS)" ] || { \
		echo "Page:    https://$$(slurmwright lab exec node0 -- hostname -I | cut -d' ' -f1):9090/user/"; \
		echo "         Accept its own certificate, and sign in as admin with the password that this prints:"; \
		echo "         .venv/bin/slurmwright lab exec node0 -- cat /etc/slurmwright/monitoring/admin.password"; }
	@echo "Stop:    .venv/bin/slurmwright lab down"
	@echo
	.venv/bin/slurmwright lab exec node0 --user demo -- srun --nodes=2 --gres=gpu:1 --label nvidia-smi -L

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache --no-logo
	.venv/bin/yamllint --strict .
	.venv/bin/ansible-lint --offline
	.venv/bin/mkdocs build --strict
	@if command -v actionlint >/dev/null; then actionlint; else echo "actionlint is not installed: workflow not checked"; fi

unit: $(READY)
	.venv/bin/pytest

# A scenario has one lab, so its systems take turns.
$(sort $(ALL_RUNS)): $(READY)
	LAB_OS=$(@D) flock --close molecule/$(@F) molecule test --scenario-name $(@F)

scenarios: $(READY)
	@$(MAKE) $(SIDE_BY_SIDE) $(QUICK_RUNS)

test: $(READY)
	@$(MAKE) $(SIDE_BY_SIDE) lint $(QUICK_RUNS) unit

test-all: $(READY)
	@python -m tools.test_all --jobs=$(JOBS) lint unit $(ALL_RUNS)

# For the workflow, which gives each a machine of its own.
list-runs:
	@printf '%s\n' $(ALL_RUNS)

# Faulty code that deletes runs here: with no rights, no network and nothing to write to but a /tmp of its own.
mutants: $(READY)
	@command -v bwrap >/dev/null || { echo "bubblewrap is needed (on Debian: apt install bubblewrap)."; exit 1; }
	@nice bwrap --unshare-all --uid 65534 --gid 65534 --cap-drop ALL --die-with-parent --ro-bind / / \
		--dev /dev --tmpfs /run --tmpfs /tmp --ro-bind "$(CURDIR)" "$(CURDIR)" --setenv HOME /tmp \
		--unsetenv TMPDIR --setenv HYPOTHESIS_STORAGE_DIRECTORY /tmp/hypothesis \
		python -m tools.mutants $(if $(SURVIVORS),--survivors) $(FILES)

drawn-cluster: export STEPS ?= 100
drawn-rehearsal: export STEPS ?= 1000
drawn-cluster drawn-rehearsal: export KEEP_GOING ?= 1
drawn-cluster drawn-rehearsal: $(READY)
	cd molecule/drawn_steps && python -m drawn $(@:drawn-%=%)

bench: $(READY)
	python -m benchmarks --nodes=$(NODES) $(PARTS)

docs: $(READY)
	python -m tools.variables_page >docs/variables.md
	python -m tools.commands_page >docs/commands.md
	python -m tools.role_readmes
