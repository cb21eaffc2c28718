"""A build that needs a SYCL compiler and can't get one must stop and say so."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spirv

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="DPC++ is for x86-64 Linux"
)


@pytest.fixture
def configure(tmp_path):
    """Configures a build with an empty cache, an icpx that is too old, and no way to download."""
    pytest.importorskip("mesonbuild")
    (tmp_path / "icpx").write_text("#!/bin/sh\necho 'Intel(R) oneAPI DPC++/C++ Compiler 2024.2.1'")
    (tmp_path / "icpx").chmod(0o755)
    (tmp_path / "rattler.py").write_text(
        "def __getattr__(name): raise ConnectionError('the download broke off')"
    )
    env = {
        **os.environ,
        "PATH": os.pathsep.join(
            [str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "PYTHONPATH": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
    }

    def configure(*options, source=spirv.ROOT):
        command = ["meson", "setup", "--reconfigure", *options, tmp_path / "build", source]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return configure


def test_a_system_build_never_downloads(configure):
    result = configure("-Dsycl=system")
    assert result.returncode != 0
    assert "there is no icpx" in result.stdout
    assert "the download broke off" not in result.stdout


def test_a_failed_download_stops_the_build(configure, tmp_path):
    result = configure()
    assert result.returncode != 0
    assert "the download broke off" in result.stdout
    assert "-Dsycl=disabled" in result.stdout
    assert not list(tmp_path.rglob("complete")), "the next build must try again"


def test_an_sdists_spirv_serves_only_the_sources_that_it_was_built_from(configure, tmp_path):
    sdist = tmp_path / "sdist"
    shutil.copytree(spirv.ROOT, sdist, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    spirv.carried(sdist).mkdir(parents=True)
    for family in spirv.FAMILIES:
        (spirv.carried(sdist) / f"{family}.kernels").touch()
    result = configure(source=sdist)
    assert result.returncode == 0, result.stdout
    with (sdist / "kernels" / "plan" / "args.hpp").open("a") as header:
        print("// patched", file=header)
    assert "No SYCL compiler" in configure(source=sdist).stdout


def test_the_check_of_layers_finds_a_call_to_a_later_one(tmp_path):
    import layers

    (tmp_path / "_core.pyx").write_text('include "low.pxi"\n\ninclude "high.pxi"\n')
    (tmp_path / "low.pxi").write_text('cdef int below():\n    return above("LIMIT")  # LIMIT\n')
    (tmp_path / "high.pxi").write_text("cdef int LIMIT = 1\ncdef int above(x):\n    below()\n")
    assert list(layers.upward_uses(tmp_path)) == ["low.pxi uses above, of high.pxi"]
