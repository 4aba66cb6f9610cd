// PreviewService: makes links to a session's ports, and makes ports public.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import type { Router } from "#lib/rpc/node/router.js";
import { checkPort } from "#lib/urls/listen-address.js";
import { type BrowserPlace, PreviewService, type PublicPreviewSchema } from "#proto/netclode/v1/preview_pb.js";
import type { Tokens } from "../auth/tokens.js";
import type { PreviewTarget } from "../previews/domain.js";
import type { PublicPort } from "../previews/preview-record.js";
import type { Previews } from "../previews/previews.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

const { method } = PreviewService;
const MAX_PAGE_URL_LENGTH = 2048;

export interface PreviewServiceParts {
  previews: Previews;
  sessions: Sessions;
  tokens: Tokens;
  /** The control plane's own URL: the one for this machine, or the best one for another device. */
  ownUrl(isOtherDevice: boolean): string;
  log: Logger;
}

export function addPreviewService(router: Router<Call>, parts: PreviewServiceParts): void {
  const { previews, sessions, tokens, ownUrl, log } = parts;
  const { admission, publicPorts } = previews;
  const findTarget = async (
    { session, port }: { session: string; port: number },
    call: Call,
  ): Promise<PreviewTarget> => {
    const { id } = await sessions.find(call, session);
    checkPort(port);
    call.audit.target = `port ${port}`;
    return { sessionId: id, port };
  };
  const originOf = (target: PreviewTarget, place: BrowserPlace | undefined): Promise<string> =>
    previews.originOf(target, readPageUrl(place?.pageUrl || ownUrl(place?.isOtherDevice ?? false)));

  router.unary(method.createPreviewLink, async (request, call) => {
    const target = await findTarget(request, call);
    const { url, expiresAt } = admission.createLink(
      await originOf(target, request.place),
      target,
      call.principal.token,
    );
    return { url, expiresAt: timestampFromMs(expiresAt) };
  });
  router.unary(method.makePreviewPublic, async (request, call) => {
    const target = await findTarget(request, call);
    const { token, user } = call.principal;
    const ms = request.seconds * 1000;
    publicPorts.checkDuration(ms);
    const added = await publicPorts.add(target, `${await originOf(target, request.place)}/`, ms, token);
    const until = new Date(added.until).toISOString();
    log.info({ session: target.sessionId, port: target.port, user, until }, "preview made public");
    return { preview: toMessage(added) };
  });
  router.unary(method.makePreviewPrivate, async (request, call) => {
    const target = await findTarget(request, call);
    await publicPorts.remove(target);
    log.info({ session: target.sessionId, port: target.port, user: call.principal.user }, "preview made private");
    return {};
  });
  router.unary(method.listPublicPreviews, async ({ session }, call) => {
    const { id } = await sessions.find(call, session);
    const open: PublicPort[] = [];
    for (const entry of publicPorts.list(id)) {
      if (await tokens.findValid(entry.tokenId)) open.push(entry);
    }
    return { previews: open.map(toMessage), isForbidden: publicPorts.isForbidden };
  });
}

function readPageUrl(text: string): URL {
  if (text.length <= MAX_PAGE_URL_LENGTH && /^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new NetclodeError("invalid", "The page's URL must be an http or https URL.");
}

function toMessage({ port, url, until }: PublicPort): MessageInitShape<typeof PublicPreviewSchema> {
  return { port, url, until: timestampFromMs(until) };
}
