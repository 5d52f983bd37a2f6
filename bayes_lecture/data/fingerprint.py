"""Counts and hashes of observations, by which `compare` knows that two models saw the same data."""

import math

import numpy as np

type Fingerprint = dict[tuple[bool, tuple[int, ...]], tuple[int, int]]
"""For each form of observation (discrete or not, and the shape of one): how many, and a hash that ignores order."""


def joined(*fingerprints: Fingerprint) -> Fingerprint:
    total: Fingerprint = {}
    for fingerprint in fingerprints:
        for form, (count, digest) in fingerprint.items():
            count_before, digest_before = total.get(form, (0, 0))
            total[form] = count_before + count, (digest_before + digest) % 2**64
    return total


def fingerprint(values: np.ndarray, event_ndim: int, discrete: bool) -> Fingerprint:
    """The sum of a hash of each observation. Stored files hold it, so its formula never changes."""
    event = values.shape[values.ndim - event_ndim :]
    rows = values.reshape(-1, math.prod(event))
    count = digest = 0
    step = max(2**15 // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step] + 0.0  # As floats, and with −0 as 0.
        if np.isnan(block[:, 0]).any():
            block = block[~np.isnan(block[:, 0])]
        bits = _scrambled(block.astype(float, copy=False).view(np.uint64))
        if event:
            # Within a vector the order matters, so each position has a multiplier of its own.
            odd_numbers = np.arange(1, 2 * rows.shape[1], 2, dtype=np.uint64)
            bits = _scrambled((bits * odd_numbers).sum(axis=1))
        count += len(block)
        digest += int(bits.sum())
    return {(discrete, event): (count, digest % 2**64)}


def _scrambled(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 29
    return bits * bits + bits
