"""What all packages of one release on one platform share."""

import gzip
import io
import tarfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Platform:
    # As Node's `process.platform` and `process.arch` have them.
    system: str
    processor: str
    # On Linux, `{glibc}` stands for the version that the binary needs.
    wheel_tag: str


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "manylinux_{glibc}_x86_64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "manylinux_{glibc}_aarch64"),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64", "win_amd64"),
}


@dataclass(frozen=True)
class Release:
    version: str
    summary: str
    platform: Platform
    binary: Path

    @property
    def command(self) -> str:
        return "wasm-tally.exe" if self.platform.system == "win32" else "wasm-tally"

    def mode_of(self, path: str) -> int:
        return 0o755 if path.rpartition("/")[2] in (self.command, "launch.mjs") else 0o644


def tarball(files: dict[str, bytes], release: Release) -> bytes:
    """Returns an archive with no times or owners in it, so that equal files give equal bytes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, contents in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(contents), release.mode_of(path)
            archive.addfile(entry, io.BytesIO(contents))
    return gzip.compress(packed.getvalue(), compresslevel=6, mtime=0)
