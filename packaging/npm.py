"""The npm packages: one with the launcher and the runtime, which depends on one for each platform."""

import json
import subprocess
import tempfile
from pathlib import Path

from release import PLATFORMS, ROOT, Platform, Release, tarball


def name_for(platform: Platform) -> str:
    return f"wasm-tally-{platform.system}-{platform.processor}"


def runtime(release: Release) -> dict[str, bytes]:
    """Returns the JavaScript runtime, and the types that TypeScript finds in its source."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([release.binary, "js", "-o", Path(folder, "wasm-tally.mjs")], check=True)
        compiler = ["node", str(ROOT / "node_modules/typescript/bin/tsc")]
        flags = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--rootDir", ".", "--outDir", folder]
        subprocess.run([*compiler, *flags], cwd=ROOT, check=True)
        paths = [Path(folder, "wasm-tally.mjs"), Path(folder, "js/runtime/wasm-tally.d.mts")]
        return {path.name: path.read_bytes() for path in paths}


def package(release: Release, name: str, fields: dict[str, object], files: dict[str, bytes]) -> dict[str, bytes]:
    manifest = {"name": name, "version": release.version, "description": release.summary, **fields}
    files = {"package.json": json.dumps(manifest, indent=2).encode(), **files}
    inside = {f"package/{path}": contents for path, contents in files.items()}
    return {f"npm-{name}-{release.version}.tgz": tarball(inside, release)}


def packages(release: Release) -> dict[str, bytes]:
    platform = release.platform
    libc = {"libc": ["glibc"]} if platform.system == "linux" else {}
    native: dict[str, object] = {"os": [platform.system], "cpu": [platform.processor], "preferUnplugged": True, **libc}
    common: dict[str, object] = {
        "type": "module",
        "bin": {"wasm-tally": "launch.mjs"},
        "exports": {"types": "./wasm-tally.d.mts", "default": "./wasm-tally.mjs"},
        "engines": {"node": ">=20.16"},
        "optionalDependencies": {name_for(each): release.version for each in PLATFORMS.values()},
    }
    files = {path.name: path.read_bytes() for path in (ROOT / "packaging/launch.mjs", ROOT / "README.md")}
    binary = {release.command: release.binary.read_bytes()}
    return package(release, name_for(platform), native, binary) | package(
        release, "wasm-tally", common, files | runtime(release)
    )
