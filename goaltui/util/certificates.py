"""Explains a connection that failed because a certificate was not trusted."""

import ssl


def certificate_fix(error: BaseException | None) -> str:
    """Returns the usual fix, or nothing if the error has another cause."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    fix = "If your network uses its own certificate authority, set SSL_CERT_FILE to its PEM file."
    return fix if error else ""
