import { expect, test } from "vitest";
import { checkSecretName, checkSecretValue, readSecretHosts, WELL_KNOWN_SECRETS } from "./secret-rules.js";

test.each([
  ["", "empty"],
  ["hunter2\r\nx-evil: 1", "line break"],
  ["hunter2\0", "no header can hold"],
  ["hünter2", "no header can hold"],
  [" hunter2", "space"],
  ['"hunter2"', "quotes"],
  ["export KEY=hunter2", "without KEY="],
  ["hunter2 # for work", "comment"],
  ["hunter2".repeat(2000), "at most 8"],
])("the value %j is refused with the cause, and not repeated", (value, cause) => {
  expect(() => checkSecretValue("KEY", value)).toThrow(cause);
  expect(() => checkSecretValue("KEY", value)).not.toThrow("nter2");
});

test.each(["dG9rZW4=", "Bearer a.b-c_d", "pa$&ss#word"])("the value %j is taken", (value) => {
  expect(() => checkSecretValue("KEY", value)).not.toThrow();
});

test.each(["KEY=hunter2", "sk-hunter2"])("the name %j is refused, and not repeated", (name) => {
  expect(() => checkSecretName(name)).toThrow("name");
  expect(() => checkSecretName(name)).not.toThrow("hunter2");
});

test.each(["*", "*:8443", "*.com", "@npm"])("a secret cannot go to %s", (host) => {
  expect(() => readSecretHosts([host])).toThrow("cannot go to all of");
});

test("the hosts of well-known secrets are ones that a user could give", () => {
  for (const hosts of WELL_KNOWN_SECRETS.values()) expect(readSecretHosts([...hosts])).toEqual(hosts);
});
