// Predicted echo through the SDK, against real programs.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { useSession } from "../support/shared-session.js";
import { Typist } from "../support/typist.js";
import type { User } from "../support/user.js";

const LEFT = "\x1b[D";
const RIGHT = "\x1b[C";
const BACKSPACE = "\x7f";
/** No prompt or message has these letters. */
const PASSWORD = "жщюяфц";
/** Long enough for the agent to report on each key before the next. */
const KEY_GAP_MS = 80;

/** A command that asks for a password, and how its prompt ends. */
type Prompts = Record<string, [command: string, prompt: string]>;

const rawPrompt = (mask: string) =>
  `stty -icanon -echo; printf 'Code: '; while key=$(head -c1); [[ $key ]]; do printf '${mask}'; done; stty sane`;
const PROMPTS: Prompts = {
  "read -s": ["read -sp 'Secret: '", "Secret: "],
  "a raw prompt with stars": [rawPrompt("*"), "Code: "],
  "a raw prompt that prints nothing": [rawPrompt(""), "Code: "],
};

export function predictionSuite(getUser: () => User, morePrompts: Prompts = {}) {
  describe("predicted echo", () => {
    const session = useSession(getUser);

    test("in bash, keys, Backspace and arrows show at once, and the echo then agrees", async () => {
      const typist = await Typist.attach(getUser(), session.id);
      await typist.earnTrust();
      expect(typist.type(..."echo 日本x", BACKSPACE)).toMatch(/ echo 日本\|$/);
      expect(typist.type(LEFT, LEFT, "a", RIGHT)).toMatch(/ echo a日\|本$/);
      await typist.waitForRow(/ echo a日\|本$/);
      expect(typist.type("\r", "b")).toMatch(/ echo a日\|本$/);
      await typist.waitForRow(/[$#] b\|$/);
      expect(typist.own.emulator.appearance()).toEqual(typist.plain.emulator.appearance());
    });

    test.each(Object.entries({ ...PROMPTS, ...morePrompts }))(
      "no guess shows a password at %s, also if it is begun before the prompt",
      async (_name, [command, prompt]) => {
        const typist = await Typist.attach(getUser(), session.id);
        await typist.earnTrust();
        await expectPasswordHidden(typist, command, prompt, () => session.sh(`touch ${typist.terminal}`));
      },
    );
  });
}

/** Types the password while the command waits for `proceed`, when the kernel echoes it, and again at the prompt. */
export async function expectPasswordHidden(typist: Typist, command: string, prompt: string, proceed: () => unknown) {
  const typePassword = async () => {
    for (const key of PASSWORD) {
      typist.type(key);
      await sleep(KEY_GAP_MS);
    }
  };
  typist.type(`until [[ -e ${typist.terminal} ]]; do sleep 0.02; done; ${command}`, "\r");
  await typePassword();
  await proceed();
  await expect.poll(() => typist.plain.row).toContain(prompt);
  await typePassword();
  await typist.waitForSameScreens();
  const lettersIn = (output: string) => [...output].filter((letter) => PASSWORD.includes(letter)).join("");
  expect(lettersIn(typist.own.output)).toBe(lettersIn(typist.plain.output));
}
