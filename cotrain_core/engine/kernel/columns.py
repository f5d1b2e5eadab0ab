"""Adds weighted columns of the feature matrix to a sum per row: the heart of the Naive Bayes path."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from cotrain_core.arrays import Floats, Ints
from cotrain_core.features.layout import LANES, PLAIN, Compressed, Counts
from cotrain_core.jit import leaf

AHEAD = 4  # columns


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask for the two cache lines from `array[place]` on. It cannot fault, even past the end."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        number = ir.IntType(32)
        first = builder.bitcast(
            builder.gep(data, [builder.zext(values[1], ir.IntType(64))]), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in (0, 64):
            builder.call(
                function, [builder.gep(first, [number(offset)]), number(0), number(3), number(1)]
            )

    return types.void(array, place), build


@intrinsic
def add_lanes(_: Any, sums: Any, block: Any, row: Any, slots: Any, weights: Any) -> Any:
    """`sums[row : row + LANES] += weights @ block[slots, row : row + LANES]`, for tuples.

    `block` holds unsigned integers. Spelled out in vectors, because from a plain loop LLVM makes
    code half as wide and fast.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, dense = (
            context.make_array(signature.args[n])(context, builder, values[n]) for n in (0, 1)
        )
        kinds = ir.IntType(signature.args[1].dtype.bitwidth), ir.IntType(32), ir.DoubleType()
        small, whole, real = (ir.VectorType(own, LANES) for own in kinds)
        target = builder.bitcast(builder.gep(out.data, [values[2]]), real.as_pointer())
        total, stride = builder.load(target, align=8), builder.extract_value(dense.shape, 1)
        for slot, weight in zip(
            *(cgutils.unpack_tuple(builder, own) for own in values[3:]), strict=True
        ):
            place = builder.gep(dense.data, [builder.add(builder.mul(slot, stride), values[2])])
            counts = builder.load(builder.bitcast(place, small.as_pointer()), align=1)
            first = builder.insert_element(real(None), weight, ir.IntType(32)(0))
            spread = builder.shuffle_vector(first, first, whole(None))
            term = builder.fmul(
                builder.sitofp(builder.zext(counts, whole), real), spread, flags=["contract"]
            )
            total = builder.fadd(total, term, flags=["contract"])
        builder.store(total, target, align=8)

    return types.void(sums, block, row, slots, weights), build


@leaf
def add_columns(
    by_column: Compressed,
    compact: Counts,
    columns: NDArray[np.uint32],
    weights: Floats,
    scratch: Ints,
    sums: Floats,
) -> None:
    """`sums += X[:, columns] @ weights`. Like the dense columns, `sums` is padded to whole lanes."""
    start, rows, values = by_column
    dense, rare, slot, packed = scratch[0], scratch[1], compact.slot, compact.packed
    n_dense = n_rare = 0
    for place in range(len(columns)):  # without a branch, which could not be predicted
        dense[n_dense] = rare[n_rare] = place
        is_dense = slot[columns[place]] >= 0
        n_dense, n_rare = n_dense + is_dense, n_rare + 1 - is_dense
    for at in range(0, n_dense - 3, 4):
        a, b, c, d = dense[at], dense[at + 1], dense[at + 2], dense[at + 3]
        slots = (slot[columns[a]], slot[columns[b]], slot[columns[c]], slot[columns[d]])
        theirs = (weights[a], weights[b], weights[c], weights[d])
        for row in range(0, len(sums), LANES):
            add_lanes(sums, compact.block, row, slots, theirs)
    for at in range(n_dense - n_dense % 4, n_dense):
        rare[n_rare], n_rare = dense[at], n_rare + 1
    for at in range(n_rare):
        _prefetch(packed, start[columns[rare[min(at + AHEAD, n_rare - 1)]]])
        column, weight = columns[rare[at]], weights[rare[at]]
        if slot[column] == PLAIN:
            for entry in range(start[column], start[column + 1]):
                sums[rows[entry]] += weight * values[entry]
        else:
            for entry in range(start[column], start[column + 1]):
                sums[packed[entry] >> np.uint32(8)] += weight * np.int32(
                    packed[entry] & np.uint32(255)
                )
