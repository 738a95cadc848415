"""The Python wheel, which holds nothing but the binary, as a script."""

import base64
import hashlib
import io
import re
import stat
import zipfile

from release import ROOT, Release

# The first version for which pip knows the tags of both processors.
OLDEST_GLIBC = 17


def record_of(path: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(contents)}\n"


def packages(release: Release) -> dict[str, bytes]:
    binary, stem = release.binary.read_bytes(), f"wasm_tally-{release.version}"
    glibc = max([OLDEST_GLIBC, *map(int, re.findall(rb"\0GLIBC_2\.(\d+)", binary))])
    tag = "py3-none-" + release.platform.wheel_tag.format(glibc=f"2_{glibc}")
    metadata = (
        f"Metadata-Version: 2.1\nName: wasm-tally\nVersion: {release.version}\nSummary: {release.summary}\n"
        "Description-Content-Type: text/markdown\n\n"
    )
    about = f"Wheel-Version: 1.0\nGenerator: wasm-tally\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/{release.command}": binary,
        f"{stem}.dist-info/METADATA": metadata.encode() + (ROOT / "README.md").read_bytes(),
        f"{stem}.dist-info/WHEEL": about.encode(),
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(record_of(*file) for file in files.items()) + f"{record},,\n").encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | release.mode_of(path)) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return {f"{stem}-{tag}.whl": packed.getvalue()}
