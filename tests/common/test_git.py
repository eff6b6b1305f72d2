import pytest

from bpexp.common.git import sanitise_remote_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.org/lab/study.git", "https://example.org/lab/study.git"),
        ("https://user:secret@example.org/lab/study.git", "https://example.org/lab/study.git"),
        ("https://user:se@cr?et@example.org:8443/study", "https://example.org:8443/study"),
        ("https://secret@example.org/study?token=secret#secret", "https://example.org/study"),
        ("ssh://user@example.org:22/lab/study", "ssh://example.org:22/lab/study"),
        ("git@example.org:lab/study.git", "ssh://example.org/lab/study.git"),
        ("https://user:12/secret@example.org/study", None),
        ("/home/user/study.git", None),
        ("../study", None),
        ("file:///home/user/study", None),
        ("file:/home/user/study", None),
        ("C:/Users/user/study", None),
        (r"\\server\share\study", None),
        ("ext::ssh -i key example.org", None),
    ],
)
def test_remote_url_has_no_credential_or_local_path(url, expected):
    assert sanitise_remote_url(url) == expected
