"""Kernels with one mistake each give one finding with its remedy, and their mended twins give none."""

import re
from pathlib import Path

import pytest

KERNELS = Path(__file__).resolve().parents[1] / "kernels"
RELEASE, ACQUIRE = "before the flag is set", "after the flag is seen"
MISTAKES = {
    "release_of_another_flag": ("data-race", RELEASE),
    "block_fence_for_device": ("data-race", RELEASE),
    "wait_then_barrier_only": ("data-race", ACQUIRE),
    "lock_without_acquire": ("data-race", ACQUIRE),
    "one_adder_skips_the_fence": ("data-race", RELEASE),
    "last_block_resets_counter": ("data-race", "plain access"),
    "reader_outside_the_warp_sync": ("data-race", "__syncwarp()"),
    "read_then_return": ("data-race", "where both threads reach it"),
    "zeroing_by_everyone": ("data-race", "__syncthreads()"),
    "maximum_of_falling_values": ("data-race", "__sync"),
    "minimum_that_nobody_lowers": ("data-race", "one atomic"),
    "shared_histogram": ("data-race", "atomicAdd"),
    "waits_for_older_group": ("data-race", "__pipeline_wait_prior"),
    "reads_own_pending_copy": ("data-race", "__pipeline_wait_prior"),
    "copy_bound_to_barrier": ("data-race", "may still be going on"),
    "noncoherent_read_of_own_write": ("data-race", "__ldg"),
    "loop_left_early": ("divergent-barrier", "out of the condition"),
    "barrier_in_function": ("divergent-barrier", "out of the condition"),
    "work_before_early_return": ("divergent-barrier", "out of the condition"),
    "early_return_with_like_store": ("divergent-barrier", "out of the condition"),
    "way_round_inside_function": ("divergent-barrier", "out of the condition"),
    "vote_outside_mask": ("divergent-barrier", "every caller"),
    "bytes_as_doubles": ("out-of-bounds", "__align__(8)"),
    "device_variable_as_vectors": ("out-of-bounds", "__align__(16)"),
    "half_written_word": ("uninitialized", "Write every element"),
    "last_of_four_elements": ("uninitialized", "Write every element"),
    "copy_of_unset_bytes": ("uninitialized", "Fill the array"),
    "unused_list_entries": ("uninitialized", "member of the struct"),
    "struct_with_unset_member": ("uninitialized", "Write every element"),
    "nan_picks_a_bin": ("invalid-conversion", "while it is still a float"),
    "clamped_after_cast": ("invalid-conversion", "while it is still a float"),
    "huge_value_is_rejected": ("invalid-conversion", "while it is still a float"),
    "heap_runs_out": ("out-of-bounds", "8 MiB"),
}


def lines_by_kernel():
    """The lines of a device function count for the kernel that follows it."""
    kernels, lines, name = {}, [], None
    for number, line in enumerate((KERNELS / "twins.cu").read_text().splitlines(), 1):
        lines.append(number)
        if start := re.match(r"TWINS\((\w+)\)", line):
            name = start[1]
        if line == "}" and name:
            kernels[name], lines, name = lines, [], None
    return kernels


def run(fpcompare, bug, *options, status):
    return fpcompare.json("run", KERNELS / "twins.lua", "--set", "kernels=" + ",".join(lines_by_kernel()),
                          "--set", f"bug={bug}", "--device", "emulated", *options, status=status)["cases"][0]


def causes_in(result, kernel):
    return [cause for cause in result["causes"] if cause["lines"][0] in lines_by_kernel()[kernel]]


@pytest.fixture(scope="module")
def with_mistakes(module_fpcompare):
    return run(module_fpcompare, "true", status=1)


def test_no_race_is_called_harmless_beside_a_true_one_on_its_variable(with_mistakes):
    assert not [note for note in with_mistakes["notes"] if "harmless race" in note and "shared sum" in note]


def test_a_race_that_needs_trying_is_listed_beside_other_races(with_mistakes):
    assert any("also race on test_then_count_flags" in note for note in with_mistakes["notes"])


@pytest.mark.parametrize("kernel", [kernel for kernel in lines_by_kernel() if kernel != "test_then_count"])
def test_a_mistake_is_one_finding_with_its_remedy(with_mistakes, kernel):
    [cause] = causes_in(with_mistakes, kernel)
    assert cause["cause"] == MISTAKES[kernel][0] and MISTAKES[kernel][1] in cause["remedy"]


def test_the_mended_twins_pass_and_their_harmless_races_are_defects_under_strict(fpcompare):
    harmless = {"zeroing_by_everyone": "what other threads store there too",
                "test_then_count": "an atomic then checks the value"}
    notes = [note for note in run(fpcompare, "false", status=0)["notes"] if "harmless race" in note]
    assert len(notes) == len(harmless) and all(words in " ".join(notes) for words in harmless.values())
    strict = run(fpcompare, "false", "--strict", status=1)
    assert [kernel for kernel in lines_by_kernel() if causes_in(strict, kernel)] == list(harmless)
    assert all(cause["cause"] == "data-race" and "--strict" in cause["evidence"] for cause in strict["causes"])
