"""Run with `python3 -m unittest` in this folder. Needs no PyTorch."""

import unittest

import rows
import tables
from rows import Row


def result(workload: str, engine: str, milliseconds: float, preset: str = "grid") -> Row:
    row = {"workload": workload, "preset": preset, "pass": "forward", "engine": engine, "device": "cuda:0"}
    timed: Row = {**row, "status": "ok", "median_ms": milliseconds, "flops": 4e11, "bytes": 2e9}
    return timed | rows.rates(timed)


class TablesTest(unittest.TestCase):
    def test_a_ratio_is_the_peers_time_over_ours(self) -> None:
        text = tables.render([
            result("a", "torch-flash", 8), result("a", "tensor-core", 1),
            result("b", "torch-flash", 2), result("b", "tensor-core", 4),
        ])
        self.assertIn("| a | 400 TFLOP/s | 50.0 TFLOP/s | 8.00× torch-flash |", text)
        self.assertIn("| tensor-core | 2.00× (0.50×) |", text)

    def test_a_headline_is_against_the_best_peer_at_each_shape_and_names_the_worst(self) -> None:
        text = tables.render([
            result("a", "tensor-core", 1), result("a", "torch-cudnn", 6), result("a", "torch-flex", 2),
            result("b", "tensor-core", 8), result("b", "torch-cudnn", 1), result("b", "torch-flex", 9),
        ])
        self.assertIn("| grid, forward | tensor-core | 0.50× | 0.12× torch-cudnn, at b |", text)

    def test_a_mean_says_when_it_leaves_workloads_out(self) -> None:
        refused = result("b", "tensor-core", 1) | {"status": "refused"}
        timed = [result("a", "tensor-core", 1), result("a", "torch-flash", 3), result("b", "torch-flash", 3)]
        self.assertIn("| tensor-core | 3.00× (3.00×), on 1 of 2 |", tables.render([*timed, refused]))

    def test_rounds_give_their_lowest_median_unless_one_failed(self) -> None:
        rounds = [result("a", "tensor-core", time, "decode") for time in (0.7, 0.5, 0.9)]
        self.assertIn("| a | 500 µs, 4.00 TB/s |", tables.render(rounds))
        self.assertIn("| a | failed |", tables.render([rounds[2] | {"status": "failed"}, *rounds]))

    def test_a_mask_is_shown_with_and_without_its_summary(self) -> None:
        row = result("a", "torch-flex", 5, "masked") | {"summary_ms": 3}
        self.assertIn("| a | 5.00 ms (2.00 ms with the summary kept) |", tables.render([row]))

    def test_eight_bits_are_set_against_sixteen_at_the_same_sizes(self) -> None:
        sizes = {"batch": 2, "heads": 1, "length": 1, "kv_length": 9, "head_size": 8, "page_size": 16}
        text = tables.render([
            result("wide", "tensor-core", 3, "quantized") | sizes,
            result("narrow", "tensor-core", 2, "quantized") | sizes | {"kv_dtype": "fp8"},
            result("alone", "tensor-core", 1, "quantized") | sizes | {"kv_dtype": "fp8", "batch": 3},
        ])
        self.assertIn("| speed against 16-bit keys | narrow | 1.50× |", text)
        self.assertNotIn("keys | alone", text)

    def test_a_step_is_set_against_the_sum_of_its_parts(self) -> None:
        steps = {"9@9+2x1@5": 4, "9@9": 3, "2x1@5": 2}
        text = tables.render([result(step, "tensor-core", ms, "mixed") | {"step": step} for step, ms in steps.items()])
        self.assertIn("| time against its parts apart | 9@9+2x1@5 | 0.80× |", text)

    def test_latent_decode_is_set_against_the_copy_rate(self) -> None:
        copy = result("copy", "torch-ceiling", 0.5, "ceilings")
        text = tables.render([copy, result("a", "tensor-core", 1, "latent")])
        self.assertIn("| rates | a | 50% of the copy rate, 400 TFLOP/s |", text)
