import { createECDH } from "node:crypto";
import { expect, test } from "vitest";
import { readControlPlaneSettings } from "../settings.js";
import { CURVE, checkBrowserKeys, encryptPush } from "./push-encryption.js";
import { defaultContact, Vapid } from "./vapid.js";

/** From the example in RFC 8291, as are the other values in the first test. */
const BROWSER = {
  p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4",
  auth: "BTBZMqHH6r4Tts7J_aSIgg",
};

test("the RFC's example is encrypted to the RFC's bytes", () => {
  const sender = createECDH(CURVE);
  sender.setPrivateKey("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw", "base64url");
  const salt = Buffer.from("DGv6ra1nlYgDCS1FRnbzlw", "base64url");
  expect(encryptPush("When I grow up, I want to be a watermelon", BROWSER, sender, salt).toString("base64url")).toBe(
    "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl" +
      "7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN",
  );
});

test("each message has a salt and a key of its own", () => {
  const [first, second] = [encryptPush("same", BROWSER), encryptPush("same", BROWSER)];
  expect(first.subarray(0, 16)).not.toEqual(second.subarray(0, 16));
  expect(first.subarray(21, 86)).not.toEqual(second.subarray(21, 86));
});

test("a browser's keys may be in either kind of base64, and bad ones are named", () => {
  const padded = (text: string) => Buffer.from(text, "base64url").toString("base64");
  expect(checkBrowserKeys({ p256dh: padded(BROWSER.p256dh), auth: padded(BROWSER.auth) })).toEqual(BROWSER);
  for (const p256dh of ["", "BCVx", BROWSER.p256dh.replace("xsr7", "xsr8")])
    expect(() => checkBrowserKeys({ ...BROWSER, p256dh })).toThrow(/p256dh is not/);
  expect(() => checkBrowserKeys({ ...BROWSER, auth: "BTBZ" })).toThrow(/auth is not 16 bytes/);
});

test("a master key always gives the same VAPID key, since every stored subscription is bound to it", () => {
  const keyFor = (byte: number) => new Vapid(Buffer.alloc(32, byte), "").publicKey.toString("base64url");
  expect(keyFor(1)).toBe("BLufuGuqLZe0HGB0CZBjSOeRYfRKIWhEHK_Gq8pXmWdbErv_T8x7aRJm4Gl1Fw4_6z2um0rxGOTmT4O-2OFwsQs");
  expect(keyFor(2)).not.toBe(keyFor(1));
});

test("the contact is the operator's, or the page's public name, and never one that Apple refuses", () => {
  expect(defaultContact(new URL("https://code.example.org:8443/netclode"))).toBe("https://code.example.org");
  for (const host of ["localhost:7000", "app.localhost", "127.0.0.1", "[::1]", "laptop", "laptop.local"])
    expect(defaultContact(new URL(`https://${host}`))).toBe(defaultContact(undefined));

  const read = (text: string) => readControlPlaneSettings({ NETCLODE_PUSH_CONTACT: text }).NETCLODE_PUSH_CONTACT;
  for (const text of ["ops@example.org", "MailTo: ops@example.org"]) expect(read(text)).toBe("mailto:ops@example.org");
  for (const text of ["mailto:me@localhost", "https://localhost", "http://example.org", "ops"])
    expect(() => read(text)).toThrow(/NETCLODE_PUSH_CONTACT: .* is not a public/);
});
