"""Counts and hashes of observations, by which `compare` knows that two models saw the same data."""

import math

import numpy as np

type Fingerprint = dict[tuple[bool, tuple[int, ...]], tuple[int, int]]
"""For each form of observation (discrete or not, and the shape of one): how many, and a hash that ignores order."""


def joined(*fingerprints: Fingerprint) -> Fingerprint:
    total: Fingerprint = {}
    for fingerprint in fingerprints:
        for form, (count, digest) in fingerprint.items():
            before = total.get(form, (0, 0))
            total[form] = before[0] + count, (before[1] + digest) % 2**64
    return total


def fingerprint(values: np.ndarray, event_ndim: int, discrete: bool) -> Fingerprint:
    event = values.shape[values.ndim - event_ndim :]
    rows = values.reshape(-1, math.prod(event))
    count = digest = 0
    step = max(2**15 // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step] + 0.0
        if np.isnan(block[:, 0]).any():
            block = block[~np.isnan(block[:, 0])]
        bits = _scrambled(block.astype(float, copy=False).view(np.uint64))
        if event:
            bits = _scrambled((bits * np.arange(1, 2 * rows.shape[1], 2, dtype=np.uint64)).sum(axis=1))
        count, digest = count + len(block), digest + int(bits.sum())
    return {(discrete, event): (count, digest % 2**64)}


def _scrambled(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 29
    return bits * bits + bits
