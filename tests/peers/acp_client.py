"""An editor on the protocol's own SDK. It takes the agent's program and a script in JSON, and prints what it saw as JSON."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any, cast

from acp import Client, RequestError, spawn_agent_process
from acp.schema import (
    ClientCapabilities,
    FileSystemCapabilities,
    NewSessionRequest,
    PermissionOption,
    PromptRequest,
    ReadTextFileResponse,
    RequestPermissionResponse,
    ToolCallUpdate,
    WriteTextFileResponse,
)
from pydantic import BaseModel


class Editor:
    def __init__(self, buffers: dict[str, str]) -> None:
        self.buffers = buffers
        self.step: dict[str, Any] = {}
        self.seen: list[dict[str, Any]] = []
        self.cancels = asyncio.Event()

    def note(self, model: BaseModel, **more: Any) -> None:
        self.seen.append(model.model_dump(mode="json", by_alias=True, exclude_none=True) | more)

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        self.note(update)
        if "cancel_at" in self.step and self.step["cancel_at"] in update.model_dump_json():
            self.cancels.set()

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        self.note(tool_call, sessionUpdate="permission", kinds=[option.kind for option in options])
        chosen = [option.option_id for option in options if option.kind == self.step.get("answer")]
        if not chosen:
            self.cancels.set()
        outcome = {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}
        return RequestPermissionResponse.model_validate({"outcome": outcome})

    async def read_text_file(self, session_id: str, path: str, **_: Any) -> ReadTextFileResponse:
        return ReadTextFileResponse(content=self.buffers.get(Path(path).name) or Path(path).read_text())

    async def write_text_file(self, session_id: str, path: str, content: str, **_: Any) -> WriteTextFileResponse:
        Path(path).write_text(content)
        return WriteTextFileResponse()


async def main(program: str, script: dict[str, Any]) -> None:
    editor, folder = Editor(script.get("buffers", {})), os.getcwd()
    files = FileSystemCapabilities(read_text_file="buffers" in script, write_text_file=script.get("saves", False))
    servers = NewSessionRequest.model_validate({"cwd": folder, "mcpServers": script.get("servers", [])}).mcp_servers
    async with spawn_agent_process(cast(Client, editor), program, "--no-verify", "acp", env=os.environ, cwd="/") as (agent, _):
        editor.note(await agent.initialize(1, ClientCapabilities(fs=files)), sessionUpdate="initialized")
        if session := script.get("load"):
            await agent.load_session(cwd=folder, session_id=session, mcp_servers=[])
        else:
            opened = await agent.new_session(cwd=folder, mcp_servers=servers)
            editor.note(opened, sessionUpdate="opened")
            session = opened.session_id

        async def cancel_when_asked() -> None:
            await editor.cancels.wait()
            await agent.cancel(session_id=session)

        for step in script["steps"]:
            editor.step, editor.cancels = step, asyncio.Event()
            canceller = asyncio.create_task(cancel_when_asked())
            try:
                if "mode" in step:
                    await agent.set_session_mode(session_id=session, mode_id=step["mode"])
                else:
                    blocks = [{"type": "text", "text": step["say"]}, *step.get("with", [])]
                    prompt = PromptRequest.model_validate({"sessionId": session, "prompt": blocks}).prompt
                    editor.note(await agent.prompt(session_id=session, prompt=prompt), sessionUpdate="ended")
            except RequestError as error:
                editor.seen.append({"sessionUpdate": "error", "message": str(error)})
            canceller.cancel()
    print(json.dumps(editor.seen))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
