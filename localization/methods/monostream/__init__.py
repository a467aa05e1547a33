"""MonoStream (Sabek and Youssef): fingerprints of labelled locations, for as little as one link."""

from localization.methods.monostream.method import MonoStream

__all__ = ["MonoStream"]
