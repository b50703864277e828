"""Reading PyTorch weights back from ONNX graphs, by an explicit map."""

import hashlib
import tomllib

import pytest
import torch
from torch import nn

from stresslens_exporters.emotion.network import folded_weights
from stresslens_exporters.graphs import write_checked_graph
from stresslens_exporters.weights import SHIPPED_MAPS, read_weights
from stresslens_models.folder import SHIPPED, ModelError

# PyTorch's exporter warns of deprecations inside itself.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def test_a_new_graph_gives_back_its_folded_transposed_and_compressed_weights(tmp_path):
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 2, 1, bias=False), nn.BatchNorm2d(2), nn.Linear(64, 64), nn.Linear(64, 64)
    network, example = nn.Sequential(*layers), torch.randn(2, 1, 3, 64)
    network(example + 3)  # This moves the batch norm's statistics.
    weights, graph = folded_weights(network), tmp_path / "model.onnx"
    write_checked_graph(network, graph, (example, {}), max_error=0.01, bits=16, weights=weights)
    torch.testing.assert_close(read_weights(graph), weights, atol=1e-3, rtol=0)


def test_each_stored_map_belongs_to_its_shipped_graph():
    for name, table in tomllib.loads(SHIPPED_MAPS.read_text()).items():
        graph = SHIPPED / f"{name.replace('-', '/')}.onnx"
        assert hashlib.sha256(graph.read_bytes()).hexdigest() == table["sha256"], name


def test_a_graph_with_no_map_is_refused():
    with pytest.raises(ModelError, match="no map of its weights"):
        read_weights(SHIPPED / "mtcnn/pnet.onnx")
