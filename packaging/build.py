"""Packs a built wasm-tally for npm, PyPI and cargo-binstall. It publishes nothing.

usage: python3 packaging/build.py target/release/wasm-tally dist/
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

import npm
import wheel
from release import PLATFORMS, ROOT, Release, tarball


def host_target() -> str:
    return subprocess.run(["rustc", "--print", "host-tuple"], capture_output=True, text=True, check=True).stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=Path, help="wasm-tally, built for this machine")
    parser.add_argument("folder", type=Path, help="where to write the packages")
    args = parser.parse_args()
    target = host_target()
    if target not in PLATFORMS:
        sys.exit(f"{target} has no packages; these have: {', '.join(PLATFORMS)}")
    if not args.binary.is_file():
        sys.exit(f"{args.binary} is not a file; build it with `cargo build --release`")

    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    version, summary = manifest["workspace"]["package"]["version"], manifest["package"]["description"]
    release = Release(version, summary, PLATFORMS[target], args.binary.resolve())
    archive = {f"wasm-tally-{version}-{target}.tgz": tarball({release.command: release.binary.read_bytes()}, release)}
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, contents in (archive | npm.packages(release) | wheel.packages(release)).items():
        (args.folder / name).write_bytes(contents)
        print(args.folder / name)


if __name__ == "__main__":
    main()
