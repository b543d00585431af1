"""`toyblocks serve`."""

import json as json_module
import sys
import threading
from contextlib import suppress
from typing import Annotated

from typer import Option

from toyblocks_ros.cli.options import JsonOption, PolicyOption
from toyblocks_ros.errors import InputError
from toyblocks_ros.nodes.stopping import interruptible


def serve(
    policy: PolicyOption = None,
    host: Annotated[
        str, Option(help="The address to listen on. Off loopback, set TOYBLOCKS_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    json: JsonOption = False,
) -> None:
    """Offer a policy card over openpi's WebSocket protocol, until Ctrl-C."""
    from toyblocks_ros.nodes.serving import offer
    from toyblocks_ros.policies.choice import checked, read_card
    from toyblocks_ros.policies.models import Models
    from toyblocks_ros.policies.wire.server import bind, open_server

    card = read_card(policy)
    if card.agent:
        raise InputError("an agent runs beside the rig. Serve a card with its low level alone.")
    if card.relay:
        raise InputError(f"{card.relay} already serves that card. Connect to it instead.")
    with bind(host, port) as bound, Models(card) as models:
        card = checked(card, models)
        server = open_server(bound, *offer(card, models))
        # Closing waits for this loop to end, and so it has to run even if a signal comes first.
        (serving := threading.Thread(target=server.serve_forever, daemon=True)).start()
        with server, suppress(KeyboardInterrupt), interruptible():
            url = f"ws://{f'[{host}]' if ':' in host else host}:{bound.getsockname()[1]}"
            print(f"Serving {card.high_level} with {card.low_level} at {url}", file=sys.stderr)
            if json:
                print(json_module.dumps({"url": url, "weights_digest": models.digests}), flush=True)
            serving.join()
