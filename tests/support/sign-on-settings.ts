// How the tests register netclode with their identity provider.
export const CLIENT = { client_id: "netclode", client_secret: "made-up secret/+" };

/** The settings of a control plane that lets in example.com and a group, with another group for admins. */
export const signOnSettings = (issuer: string, pageUrl: string) => ({
  NETCLODE_PUBLIC_URL: pageUrl,
  NETCLODE_OIDC_ISSUER: issuer,
  NETCLODE_OIDC_CLIENT_ID: CLIENT.client_id,
  NETCLODE_OIDC_CLIENT_SECRET: CLIENT.client_secret,
  NETCLODE_OIDC_SCOPES: "email,profile,groups",
  NETCLODE_OIDC_DOMAINS: "example.com",
  NETCLODE_OIDC_GROUPS: "Outside Help",
  NETCLODE_OIDC_ADMIN_GROUPS: "ops",
});
