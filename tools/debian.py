"""Unpacks Debian's packages into the per-user cache, through this machine's own mirror.

Nothing is installed, so it needs no root. It needs Debian's apt on x86-64.
"""

import tempfile
from pathlib import Path

from commands import run
from toolchain import CACHE

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LIBRARIES = Path("usr/lib/x86_64-linux-gnu")


def unpacked(name: str, release: str, *packages: str, architecture: str = "amd64") -> Path:
    """The root of a tree that holds the packages, and all that they depend on."""
    root = CACHE / name
    if root.exists():
        return root
    print(f"Downloading {', '.join(packages)} to {root}; delete it to get newer ones", flush=True)
    sources = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirror = next((uri for uri in sources.split() if uri.endswith("/debian/")), None)
    if mirror is None:
        raise SystemExit("apt's sources name no Debian mirror, so nothing was checked.")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        state = Path(folder)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirror} {release} main")
        for part in "lists", "archives":
            (state / part / "partial").mkdir(parents=True)
        (state / "apt.conf").write_text(
            f'Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}";\n'
            f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "{state}/none";\n'
            f'APT::Architecture "{architecture}"; APT::Architectures "{architecture}";\n'
            'Acquire::Languages "none"; APT::Update::Error-Mode "any";\n'
            + "".join(
                f"#clear APT::Update::{hook};\n"  # the system's hooks tend the system's folders
                for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
            )
        )
        apt = ["apt-get", "-c", str(state / "apt.conf"), "--yes", "--no-install-recommends"]
        run(*apt, "update")
        run(*apt, "install", "--download-only", *packages)
        for package in state.glob("archives/*.deb"):
            run("dpkg-deb", "--extract", package, state / "root")
        (state / "root").rename(root)
    return root


def program(root: Path, name: str, *arguments: str) -> list[str]:
    """The command for one of Debian 12's programs. Its C library lies elsewhere, and is unused."""
    return ["env", f"LD_LIBRARY_PATH={root / LIBRARIES}", f"{root}/usr/bin/{name}", *arguments]
