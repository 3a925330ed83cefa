import jsonschema_rs
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server
from oddsmith.api.openapi import operations_of


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fresh"), run_jobs=False) as running:
        yield running.client


@pytest.fixture(scope="module")
def document(fresh):
    return fresh.get("/openapi.json").json()


def example_of(described):
    examples = [example["value"] for example in described.get("examples", {}).values()]
    return examples[0] if examples else described.get("example")


def bodies(operation):
    """What the explorer sends for each media type that has an example."""
    content = operation.get("requestBody", {}).get("content", {})
    if not content:
        return [{}]
    found = [{"json": example_of(content["application/json"])}]
    fields = content.get("multipart/form-data", {}).get("schema", {}).get("properties", {})
    if "example" in fields.get("data", {}):
        texts = {name: field["example"] for name, field in fields.items()}
        found.append({"files": {"data": ("table.csv", texts.pop("data"))}, "data": texts})
    return found


def arguments(client, path, operation, place):
    given = {each["name"]: example_of(each) for each in operation.get("parameters", []) if each["in"] == place}
    if "id" in given:  # no example can know an id, so it comes from the list, as its description says
        given["id"] = client.get("/" + path.split("/")[1]).json()["items"][0]["id"]
    return {name: value for name, value in given.items() if value is not None}


def test_every_example_succeeds_in_order_and_answers_as_documented(fresh, document):
    synthetic.post_table(fresh, "/train", headers=synthetic.AS_JOB, target="y")
    for path, method, operation in operations_of(document):
        url = path.format(**arguments(fresh, path, operation, "path"))
        for body in bodies(operation):
            response = fresh.request(method, url, params=arguments(fresh, path, operation, "query"), **body)
            assert response.is_success, (method, path, response.text)
            documented = operation["responses"][str(response.status_code)]
            if response.headers.get("Content-Type") == "application/json" and response.content:
                schema = documented["content"]["application/json"]["schema"]
                assert schema, (method, path)
                jsonschema_rs.validate(schema | {"components": document["components"]}, response.json())


def test_every_operation_is_described_with_its_problems_and_its_key(document):
    for path, _, operation in operations_of(document):
        assert operation["description"]
        assert "4XX" in operation["responses"]
        assert ("security" in operation) == ("/health/" not in path)
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"


def test_every_reference_leads_somewhere(document):
    def references(node):
        if isinstance(node, str) and node.startswith("#/"):
            yield node
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from references(child)

    known = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert set(references(document)) <= known
