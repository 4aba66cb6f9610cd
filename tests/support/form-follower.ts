// Goes through the pages of a single sign-on without a browser: it keeps cookies, follows redirects and posts forms.
export class FormFollower {
  url = "";
  status = 0;
  html = "";
  private readonly cookies = new Map<string, string>();

  /** `route` may send a request elsewhere, or change it. */
  constructor(private readonly route = (url: URL) => url) {}

  async open(url: string, options: RequestInit = {}) {
    this.url = url;
    const cookie = [...this.cookies].map((pair) => pair.join("=")).join("; ");
    const answer = await fetch(this.route(new URL(url)), { ...options, redirect: "manual", headers: { cookie } });
    for (const set of answer.headers.getSetCookie()) this.cookies.set(...set.split(";")[0].split("="));
    this.status = answer.status;
    this.html = await answer.text();
    const location = answer.headers.get("location");
    return location ? this.open(new URL(location, url).href) : this;
  }

  /** Posts the page's form. */
  submit(fields = {}) {
    const action = /<form[^>]* action="([^"]*)"/.exec(this.html)?.[1] ?? "";
    return this.open(new URL(action, this.url).href, { method: "POST", body: new URLSearchParams(fields) });
  }

  /** Set once the browser is back at netclode's page. */
  get grant() {
    return new URL(this.url).hash.split("#grant=")[1];
  }

  get text() {
    return this.html.replace(/<style>.*<\/style>|<[^>]*>/gs, " ").replaceAll("&quot;", '"');
  }
}
