// A real OpenID Connect provider, with a login form that takes any account's subject. It can also lie, or be down.

import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { CLIENT } from "./sign-on-settings.js";

const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;

export class IdentityProvider {
  /** Claims by subject. */
  readonly accounts: Record<string, object> = {};
  /** These replace the claims of each ID token. */
  lies: object | undefined;
  signsWithWrongKey = false;
  isDown = false;
  issuer = "";
  port = 0;
  private readonly key = newKey();
  private readonly server = createServer();

  /** `pageUrl` is netclode's. By default, the issuer is the address on which it listens. */
  async listen(pageUrl: string, host = "127.0.0.1", issuer?: string) {
    await once(this.server.listen(0, host), "listening");
    this.port = this.server.address().port;
    this.issuer = issuer ?? `http://${host}:${this.port}`;
    const provider = this.configure(pageUrl);
    const serve = provider.callback();
    this.server.on("request", (request, response) => {
      if (this.isDown) request.socket.destroy();
      else if (request.url.startsWith("/interaction/")) void logIn(provider, request, response);
      else serve(request, response);
    });
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  private configure(pageUrl: string) {
    const provider = new Provider(this.issuer, {
      clients: [{ ...CLIENT, redirect_uris: [`${pageUrl}/sign-in/callback`] }],
      jwks: { keys: [this.key.export({ format: "jwk" })] },
      cookies: { keys: ["made-up"] },
      claims: { email: ["email", "email_verified"], profile: ["preferred_username"], groups: ["groups"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...this.accounts[sub] }) }),
    });
    provider.use(async (context, next) => {
      await next();
      if (context.body?.id_token) context.body = { ...context.body, id_token: this.falsify(context.body.id_token) };
    });
    return provider;
  }

  private falsify(token: string) {
    const [header, payload] = token.split(".");
    const claims = { ...JSON.parse(Buffer.from(payload, "base64url").toString()), ...this.lies };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    return `${signed}.${sign("sha256", Buffer.from(signed), this.signsWithWrongKey ? newKey() : this.key).toString("base64url")}`;
  }
}

/** An empty subject cancels. */
async function logIn(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.writeHead(200, { "content-type": "text/html" });
    return response.end(
      '<form method="post"><input name="subject" aria-label="Subject"><button>Log in</button></form>',
    );
  }
  const accountId = new URLSearchParams(await text(request)).get("subject");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}
