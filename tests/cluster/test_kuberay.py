"""The RayJob against KubeRay's own schema. No Kubernetes runs here."""

import gzip
import json
from pathlib import Path

import jsonschema
import pytest
import yaml


def closed(schema):
    """Kubernetes drops a field that it does not know, so a misspelt one must fail here."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


@pytest.mark.slow
def test_the_rayjob_is_valid_and_is_not_retried(corpora):
    schema = closed(json.loads(gzip.decompress((corpora / "rayjob-schema.json.gz").read_bytes())))
    job = yaml.safe_load((Path(__file__).parents[2] / "cluster/rayjob.yaml").read_text())
    jsonschema.validate(job, schema)
    assert job["spec"]["backoffLimit"] == 0
    job["spec"]["rayClusterSpec"]["authOption"] = {}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(job, schema)
