from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.training.complexity import Cost, forest_cost
from beepi.training.networks.architectures import compact, network_cost, paper_scn
from beepi.training.networks.methods import PAPER_INPUT
from beepi.training.networks.onnx_io import from_onnx, to_onnx


def test_table_4():
    assert forest_cost(200, 50, 2) == Cost(10_000, 20_404)
    assert forest_cost(200, 50, 2, pixels=64 * 64, fields=20) == Cost(91_920, 839_604)
    assert network_cost(paper_scn(PAPER_INPUT, BEE_CLASSES, dropout=0.3)) == Cost(4_195_328, 15_991_560)


def test_a_strided_network_worked_by_hand():
    convolutions = [(1, 32, 4), (32, 32, 4), (32, 48, 2), (48, 48, 2), (48, 96, 1)]
    operations = sum((18 * inputs + 2) * filters * side**2 for inputs, filters, side in convolutions)
    operations += (2 * 96 + 2) * 96 + (2 * 96 + 4) * 2
    assert network_cost(compact(InputSpec("grey", 8), BEE_CLASSES, places=False)).operations == operations


def test_a_network_costs_what_its_model_file_holds(tmp_path):
    network = compact(InputSpec(), BEE_CLASSES, places=True)
    (tmp_path / "a.onnx").write_bytes(to_onnx(network))
    exported = from_onnx(tmp_path / "a.onnx")
    assert network_cost(network) == network_cost(exported)
    assert network_cost(network).parameters == sum(part.numel() for part in exported.layers[:-1].parameters())
