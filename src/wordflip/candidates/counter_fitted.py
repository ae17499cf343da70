"""The counter-fitted vectors of Mrkšić et al. 2016, which most published attacks use."""

import hashlib
import sys
from pathlib import Path

from wordflip.cache import get_cache_directory
from wordflip.errors import InputError, describe_error

URL = (
    "https://raw.githubusercontent.com/nmrksic/counter-fitting/"
    "8cf3cf4db1074f2f80ecf728e6af68347c3b3d02/word_vectors/counter-fitted-vectors.txt.zip"
)
BLOB_ID = "c3b88f0b560b1a695780a8d6090cdbf36e6a7f04"


def download_counter_fitted() -> Path:
    """Return the verified file in the cache, downloaded first if it is missing or damaged."""
    import pooch
    from filelock import FileLock

    path = get_cache_directory() / "counter-fitted-vectors.txt.zip"
    try:
        with FileLock(path.with_suffix(".lock")):
            if not _verify_or_delete(path):
                download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)
                pooch.retrieve(URL, None, path.name, path.parent, downloader=download)
                if not _verify_or_delete(path):
                    raise ValueError("checksum mismatch")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {path.name} ({describe_error(error)}). Check the network and the "
            "disk, "
            f"or fetch {URL} on a connected machine and save it as {path}."
        ) from error
    return path


def _verify_or_delete(path: Path) -> bool:
    """Verify the Git blob id, the only published checksum. Delete the file on mismatch."""
    content = path.read_bytes() if path.exists() else b""
    if hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == BLOB_ID:
        return True
    path.unlink(missing_ok=True)
    return False
