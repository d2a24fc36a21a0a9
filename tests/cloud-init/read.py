"""Splits, renders, validates and parses user data with cloud-init's own code. See read.sh.

Prints an object whose `config` is the cloud-config with its files decoded, and whose `parts` holds the
text of every other part by its content type. Nothing in the user data is run.
"""

import json
import subprocess
import sys
import tempfile

from cloudinit import helpers, safeyaml, user_data, util
from cloudinit.config import cc_write_files
from cloudinit.handlers.jinja_template import render_jinja_payload

INSTANCE_DATA = {"ds": {"meta_data": {"hostname": "node"}}}


def validated(cloud_config):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(cloud_config)
        file.flush()
        command = [sys.executable, sys.argv[1], "schema", "--config-file", file.name]
        subprocess.run(command, stdout=sys.stderr, check=True)
    config = safeyaml.load(cloud_config)
    for entry in config.get("write_files") or []:
        steps = cc_write_files.canonicalize_extraction(entry.get("encoding"))
        entry["content"] = util.decode_binary(cc_write_files.extract_contents(entry["content"], steps))
    return config


def main():
    message = user_data.UserDataProcessor(helpers.Paths({})).process(sys.stdin.buffer.read())
    result = {"parts": {}}
    for part in message.get_payload():
        kind, text = part.get_content_type(), util.fully_decoded_payload(part)
        if kind == "text/jinja2":
            result["config"] = validated(render_jinja_payload(text, "user-data", INSTANCE_DATA))
        elif kind == "text/cloud-config":
            result["config"] = validated(text)
        else:
            result["parts"][kind] = util.decode_binary(text)
    json.dump(result, sys.stdout)


main()
