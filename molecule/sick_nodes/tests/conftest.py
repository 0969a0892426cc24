import pytest

from faultkit import HALF_MEMORY_SOURCE


@pytest.fixture(scope="session", autouse=True)
def half_memory_library(lab):
    builder = lab.root("node0")
    builder.output("apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev", 300)
    builder.write("half-memory.c", HALF_MEMORY_SOURCE)
    builder.output("gcc -shared -fPIC -o /home/half-memory.so half-memory.c")


@pytest.fixture(autouse=True)
def starts_well(lab):
    lab.root("node0").wait_for("sinfo --noheader --format='%T %N'", "idle node[1-2]", seconds=150)
