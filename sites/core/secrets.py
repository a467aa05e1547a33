import hashlib
import secrets


def generate_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_secret(secret: str) -> str:
    # A secret has 256 bits of entropy, so it needs no salt or key stretching.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
