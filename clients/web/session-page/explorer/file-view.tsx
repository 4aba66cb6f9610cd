// Shows the start of a text file, or offers to download a binary one.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { FilePart } from "#clients/sdk/index.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import { KIB } from "#proto/limits.js";
import { useApp } from "../../context.js";
import { IconButton } from "../../ui/icons.js";
import { Loading, Placeholder } from "../../ui/notices.js";
import { useLoaded } from "../../ui/use-loaded.js";
import { useDownload } from "./use-download.js";

const SHOWN_BYTES = 256 * KIB;

export interface FileViewProps {
  sessionId: string;
  path: string;
  onBack(): void;
  onClose(): void;
}

export function FileView({ sessionId, path, onBack, onClose }: FileViewProps): VNode {
  const { client } = useApp();
  const [loads, setLoads] = useState(0);
  const [isWrapped, setWrapped] = useState(true);
  const { value: file, problem } = useLoaded(
    async (signal) => {
      const part = await client.workspace.read(sessionId, path, { length: SHOWN_BYTES, keepPaused: true, signal });
      return { sizeBytes: part.sizeBytes, text: textOf(part) };
    },
    [loads],
  );
  const download = useDownload(sessionId, path);
  const body = useRef<HTMLDivElement>(null);
  useEffect(() => body.current?.focus(), []);
  const reload = (): void => setLoads(loads + 1);
  const size = formatBytes(file?.sizeBytes ?? 0);
  const isCut = file?.text !== undefined && file.sizeBytes > SHOWN_BYTES;
  return (
    <div class="explorer-layer">
      <header class="bar">
        <IconButton icon="back" label="Back to the folders" onClick={onBack} />
        <h2 title={printable(path)}>{printable(path.split("/").at(-1) ?? "")}</h2>
        {file?.text && (
          <IconButton icon="wrap" label="Wrap lines" isPressed={isWrapped} onClick={() => setWrapped(!isWrapped)} />
        )}
        {file?.text !== undefined && <IconButton icon="download" label="Download" onClick={download.start} />}
        <IconButton icon="refresh" label="Reload" onClick={reload} />
        <IconButton icon="close" label="Close files" onClick={onClose} />
      </header>
      {isCut && (
        <p class="file-note" role="status">
          Cut: this is the first {formatBytes(SHOWN_BYTES)} of {size}. Download it for the rest.
        </p>
      )}
      {download.percent !== undefined && (
        <p class="file-note" role="status">
          Downloading… {download.percent}%{" "}
          <button type="button" onClick={download.cancel}>
            [ cancel ]
          </button>
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div ref={body} class="file-body" tabIndex={0}>
        {!file && !problem && <Loading text="loading…" />}
        {problem && <Placeholder title="Cannot show this file" text={problem} />}
        {file?.text === "" && <Placeholder title="This file is empty" />}
        {file?.text && <pre class={isWrapped ? "wrapped" : undefined}>{file.text}</pre>}
        {file && file.text === undefined && (
          <Placeholder title="Binary file" text={size}>
            <button type="button" class="button" onClick={download.start}>
              Download
            </button>
          </Placeholder>
        )}
      </div>
    </div>
  );
}

/**
 * Returns undefined for a binary file, which is one that has a NUL or is not UTF-8. If `data` is only the file's start,
 * it may end inside a character.
 */
function textOf({ data, sizeBytes }: FilePart): string | undefined {
  if (data.includes(0)) return undefined;
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(data, { stream: data.length < sizeBytes });
  } catch {
    return undefined;
  }
}
