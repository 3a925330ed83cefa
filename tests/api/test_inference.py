"""The Open Inference Protocol, through Triton's own client and by hand."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(80, 3)).astype(np.float32).astype(float)
NUMBERS = dict(zip("abc", MATRIX.T, strict=True))
MIXED = {
    "a": MATRIX[:, 0],
    "city": RANDOM.choice(["Oslo", "Zürich"], 80).astype(object),
    "rooms": RANDOM.integers(1, 4, 80),
    "owner": RANDOM.random(80) < 0.5,
}
CLASSES = RANDOM.integers(0, 3, 80)


def listed(columns):
    return {name: cells.tolist() for name, cells in columns.items()}


@pytest.fixture(scope="module")
def http(server):
    def train(name, table, labels, **options):
        request = {"name": name, "target": "y", "data": listed(table | {"y": labels}), **options}
        server.client.post("/train", json=request).raise_for_status()

    train("v2-numbers", NUMBERS, CLASSES > 0)
    train("v2-numbers", NUMBERS, CLASSES)
    train("v2-mixed", MIXED, np.where(CLASSES, "sí", "no"), columns={"rooms": {"type": "category"}})
    train("v2-doubtful", NUMBERS, CLASSES > 0, decision={"min_confidence": 0.66})
    server.client.put("/models/v2-numbers/aliases/production", json={"version": 1}).raise_for_status()
    return server.client


@pytest.fixture
def client(server, http):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def tensor(name, values, binary=True):
    given = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, binary_data=binary)


def native(http, model, columns):
    rows = http.post("/predict", json={"model": model, "data": listed(columns)}).json()["predictions"]
    return [row["label"] for row in rows], [list(row["probabilities"].values()) for row in rows]


def by_hand(http, *inputs, model="v2-numbers", **members):
    inputs = [{"name": "input", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]} | each for each in inputs]
    return http.post(f"/v2/models/{model}/infer", json={"inputs": inputs, **members})


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert [client.is_model_ready("v2-numbers", version) for version in ("", "1", "3")] == [True, True, False]
    metadata = client.get_model_metadata("v2-mixed", "1")
    assert (metadata["name"], metadata["versions"]) == ("v2-mixed", ["1"])
    datatypes = [(each["name"], each["datatype"]) for each in metadata["inputs"]]
    assert datatypes == [("a", "FP64"), ("city", "BYTES"), ("rooms", "INT64"), ("owner", "BOOL")]
    assert metadata["outputs"] == [
        {"name": "predict", "datatype": "BYTES", "shape": [-1]},
        {"name": "predict_proba", "datatype": "FP64", "shape": [-1, 2]},
    ]
    assert json.loads(metadata["parameters"]["classes"]) == ["no", "sí"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("version", "resolved"), [("", "2"), ("1", "1"), ("production", "1")])
def test_one_matrix(client, http, binary, dtype, version, resolved):
    result = client.infer("v2-numbers", [tensor("x", MATRIX.astype(dtype), binary)], version, request_id="42")
    labels, probabilities = native(http, f"v2-numbers:{resolved}", NUMBERS)
    assert json.dumps(result.as_numpy("predict").tolist()) == json.dumps(labels)
    assert result.as_numpy("predict_proba").tolist() == probabilities
    head = result.get_response()
    assert (head["model_name"], head["model_version"], head["id"]) == ("v2-numbers", resolved, "42")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize(("model", "columns"), [("v2-mixed", MIXED), ("v2-numbers", NUMBERS)])
def test_one_input_for_each_column_in_any_order(client, http, binary, shape, model, columns):
    inputs = [tensor(name, cells.reshape(shape), binary) for name, cells in reversed(columns.items())]
    outputs = [triton.InferRequestedOutput("predict", binary), triton.InferRequestedOutput("predict_proba", not binary)]
    result = client.infer(model, inputs, outputs=outputs)
    got = [label.decode() if isinstance(label, bytes) else label for label in result.as_numpy("predict").tolist()]
    assert (got, result.as_numpy("predict_proba").tolist()) == native(http, model, columns)


def test_a_large_compressed_request(client, http):
    result = client.infer("v2-numbers", [tensor("x", np.tile(MATRIX, (600, 1)))], request_compression_algorithm="gzip")
    assert result.as_numpy("predict_proba").tolist() == native(http, "v2-numbers", NUMBERS)[1] * 600


def test_data_may_be_nested_whole_numbers_text_or_one_bare_row(http):
    forms = [
        {},
        {"data": [[1, 2, 3]]},
        {"shape": [3]},
        {"datatype": "INT32"},
        {"datatype": "BYTES", "data": list("123")},
    ]
    assert len({by_hand(http, form, id="1").raise_for_status().text for form in forms}) == 1


def test_no_rows(http):
    assert [each["shape"] for each in by_hand(http, {"shape": [0, 3], "data": []}).json()["outputs"]] == [[0], [0, 3]]


def test_missing_cells_are_counted_or_refused(client, http):
    answer = by_hand(http, {"data": [1, None, 3]}).json()
    assert answer["parameters"] == {"imputed_cells": 1, "unseen_levels": 0}
    result = client.infer("v2-numbers", [tensor("x", np.array([[1, np.nan, 3]]))])
    assert result.as_numpy("predict_proba").ravel().tolist() == answer["outputs"][1]["data"]
    with pytest.raises(InferenceServerException, match="'b' is missing"):
        client.infer("v2-numbers", [tensor("x", np.array([[1, np.nan, 3]]))], parameters={"unknown": "refuse"})


def test_labels_come_with_their_rejections(client, http):
    result = client.infer("v2-doubtful", [tensor("x", MATRIX)], outputs=[triton.InferRequestedOutput("predict")])
    expected = [label is None for label in native(http, "v2-doubtful", NUMBERS)[0]]
    assert result.as_numpy("rejected").tolist() == expected
    assert any(expected)


def test_infinity_is_refused(client):
    with pytest.raises(InferenceServerException, match="infinite"):
        client.infer("v2-numbers", [tensor("x", np.array([[1, np.inf, 3]]))])


COLUMN = {"name": "a", "shape": [3]}


@pytest.mark.parametrize(
    ("inputs", "members", "words"),
    [
        ([{"shape": [2, 3]}], {}, "its shape needs 6"),
        ([{"shape": [1, 2], "data": [1, 2]}], {}, "'a', 'b', 'c'"),
        ([{"shape": [2, 3], "data": [[1, 2], [3, 4, 5, 6]]}], {}, "list of 3"),
        ([{"shape": [-1, 3]}], {}, "shape"),
        ([{"datatype": "FP128"}], {}, "datatype"),
        ([{"data": None}], {}, "needs a list"),
        ([{"data": [1, "x", {}]}], {}, "'b'"),
        ([{"parameters": {"binary_data_size": 24}}], {}, "past the body's end"),
        ([COLUMN], {}, "no column 'b'"),
        ([COLUMN, COLUMN], {}, "twice"),
        ([COLUMN, {"name": "b"}], {}, "one column"),
        ([COLUMN, COLUMN | {"name": "b"}, {"name": "c", "shape": [1], "data": [1]}], {}, "equally long"),
        ([], {}, "no column 'a'"),
        ([{}], {"outputs": [{"name": "predict_prob"}]}, "Did you mean 'predict_proba'"),
    ],
)
def test_bad_requests_get_the_protocols_error(http, inputs, members, words):
    answer = by_hand(http, *inputs, **members)
    assert (answer.status_code, list(answer.json())) == (400, ["error"])
    assert words in answer.json()["error"]


@pytest.mark.parametrize(
    ("datatype", "binary", "length"),
    [
        ("FP64", bytes(23), None),
        ("BYTES", b"\x09\0\0\0a", None),
        ("BYTES", b"\1\0\0\0\xff", None),
        ("FP64", bytes(24), "x"),
    ],
)
def test_damaged_binary_data(http, datatype, binary, length):
    given = {"name": "x", "shape": [1, 3], "datatype": datatype, "parameters": {"binary_data_size": len(binary)}}
    head = json.dumps({"inputs": [given]}).encode()
    headers = {"Inference-Header-Content-Length": length or str(len(head))}
    assert http.post("/v2/models/v2-numbers/infer", content=head + binary, headers=headers).status_code == 400


def test_an_unknown_model(http):
    for answer in (by_hand(http, {}, model="v2-nothing"), http.get("/v2/models/v2-nothing")):
        assert (answer.status_code, list(answer.json())) == (404, ["error"])
