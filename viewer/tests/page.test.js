// The page and the steps view, on recordings of real programs.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { cairn, folder, launch, open, pageFor, root } from "./browser.js";

const browser = await launch();
after(() => browser.close());

const factorial = pageFor("fact.c", readFileSync(join(root, "examples/fact.c")));

const pointers = pageFor(
  "pointers.c",
  `#include <stdlib.h>
#include <string.h>
struct node { int value; struct node *next; };
int total;
int *leak(void) { int gone = 7; int *p = &gone; return p; }
void add(int *to, int *stale) {
  int unset;
  total = *to += 2;
}
long many(int a, int b, int c, int d, int e, int f, long g) {
  return g;
}
void overrun(const char *text) {
  char buffer[8];
  strcpy(buffer, text);
  _Exit(0);
}
int main(void) {
  int x = 40;
  struct node *head = malloc(sizeof *head);
  head->value = 1, head->next = head;
  add(&x, leak());
  many(1, 2, 3, 4, 5, 6, 77);
  overrun("0123456789abcdefghijklmnopqrstu");
}
`,
  "--cflags",
  "-fstack-protector-strong -w",
);

function pageTest(name, path, body, hash = "") {
  test(name, async () => {
    const page = await open(browser, path, hash);
    await body(page);
    assert.deepEqual(page.troubles, []);
    await page.close();
  });
}

const texts = (page, selector) =>
  page.$$eval(selector, (all) => all.map((it) => it.innerText.replace(/\s+/g, " ").trim()));
const textOf = async (page, selector) => (await texts(page, selector)).join("\n");
const frames = (page) => texts(page, "#stack .frame:not(.dead) .caption .value");
const stepOf = async (page) => Number(await page.inputValue("#position"));
const nextLine = async (page) => Number(await textOf(page, "#source .next .number"));

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function runToLine(page, line) {
  await page.focus("#source");
  await press(page, "PageUp", "PageUp", "PageUp", ...Array(line - 1).fill("ArrowDown"), "Enter");
  await page.locator("#source").blur();
  assert.equal(await nextLine(page), line);
}

pageTest("frames are pushed and popped, in both directions", factorial, async (page) => {
  await press(page, "c");
  assert.match(
    await textOf(page, "#sentence"),
    /^call pushed 0x\w+, the address of the next instruction, and jumped to fact\.$/,
  );
  const [pushed] = /0x\w+/.exec(await textOf(page, "#sentence"));
  assert.match(
    await textOf(page, ".active .return-address"),
    RegExp(`${pushed} back to fact.c:10`),
  );
  assert.match(await textOf(page, "#registers .changed"), /^rsp 0x\w+ callee stack pointer$/);
  assert.match(await textOf(page, "#assembly .next"), /push rbp prologue$/);

  await press(page, "c", "c", "c", "c");
  assert.deepEqual(await frames(page), ["main()", ...[5, 4, 3, 2, 1].map((n) => `fact(n=${n})`)]);
  const deepest = await textOf(page, "#stack");
  for (const result of [1, 2, 6, 24, 120]) {
    await press(page, "u");
    assert.match(await textOf(page, "#sentence"), RegExp(`fact returned ${result} to`));
  }
  await press(page, "End");
  assert.equal(await textOf(page, "#output"), "120");
  await press(page, ...Array(7).fill("Shift+C"));
  assert.equal(await textOf(page, "#stack"), deepest);
  assert.equal(await textOf(page, "#output"), "");
});

pageTest("a line is stepped into or over, by keys and by buttons", factorial, async (page) => {
  const lines = [];
  for (const key of [
    "ArrowDown",
    "ArrowDown",
    "ArrowDown",
    "ArrowDown",
    "o",
    "Shift+O",
    "Shift+U",
    "o",
  ]) {
    await press(page, key);
    lines.push(await nextLine(page));
  }
  assert.deepEqual(lines, [10, 4, 5, 6, 7, 6, 10, 11]);
  const step = await stepOf(page);
  await page.getByLabel("Instruction: back").click();
  assert.equal(await stepOf(page), step - 1);
  await page.waitForURL(RegExp(`#step=${step - 1}$`));
});

pageTest(
  "a link, the timeline and the search each reach a step",
  factorial,
  async (page) => {
    assert.equal(await stepOf(page), 25);
    await page.click("#timeline");
    assert.equal((await frames(page)).length, 5);
    await press(page, "/");
    await page.keyboard.type("= 24");
    assert.deepEqual(await texts(page, "#calls .row .text"), ["│ │ fact(n=4) = 24"]);
    await press(page, "Enter");
    assert.equal((await frames(page)).at(-1), "fact(n=4)");
  },
  "#step=25",
);

pageTest(
  "a line and its instructions share a colour and light each other",
  factorial,
  async (page) => {
    await page.hover("#source-4");
    assert.deepEqual([...new Set(await texts(page, "#assembly .linked .number"))], ["5"]);
    await page.locator("#assembly .row", { hasText: "call fact" }).first().hover();
    assert.match(await textOf(page, "#source .linked"), /^6 return n \* fact/);
    const colours = await page.$$eval(".linked", (all) =>
      all.map((it) => getComputedStyle(it).backgroundColor),
    );
    assert.ok(colours.length > 2 && new Set(colours).size === 1);
  },
);

pageTest("slots are labelled, and a dangling pointer looks wrong", pointers, async (page) => {
  await runToLine(page, 8);
  const stack = await textOf(page, "#stack .slot, #stack .zone");
  for (const expected of [
    /canary 0x\w+/,
    /saved register rbp/,
    /x local 40/,
    /padding, \d+ bytes/,
    /red zone/,
    /to parameter 0x\w+ points to main's x/,
    /stale parameter 0x\w+ points into leak's dead frame/,
    /struct node heap \{value = 1, next = 0x/,
    /total global 0/,
  ]) {
    assert.match(stack, expected);
  }
  assert.equal(await page.locator("#arrows .dangling").count(), 1);
  const heights = await page.evaluate(() => {
    const slot = (name) =>
      [...document.querySelectorAll(".slot")].find(
        (it) => it.querySelector(".name").innerText === name,
      );
    const boxes = [slot("x"), slot("to"), ...document.querySelectorAll("#arrows .pointer")];
    return boxes.map((it) => it.getBoundingClientRect().toJSON());
  });
  const [x, to, ...arrows] = heights;
  assert.ok(arrows.some((it) => it.top < x.bottom && it.bottom > to.top && it.bottom < to.bottom));

  await runToLine(page, 11);
  assert.match(await textOf(page, ".active"), /g stack argument 77/);
  await page.locator(".slot", { hasText: "x local" }).getByRole("button", { name: "42" }).click();
  assert.equal(await textOf(page, "#sentence"), "mov stored 42 from edx in main's x.");
});

pageTest("an overrun names its call, and shows the bytes", pointers, async (page) => {
  assert.match(await textOf(page, "#sentence"), /Something goes wrong: W goes there/);
  await runToLine(page, 15);
  assert.match(await textOf(page, ".active"), /buffer local not set yet/);
  await press(page, "w", "b");
  assert.match(
    await textOf(page, "#sentence"),
    /strcpy.*That overwrote .*overrun's return address.*overrun's canary/,
  );
  assert.match(
    await textOf(page, ".active .wrong.return-address"),
    /overwritten; it was 0x.* 6f 70 71 72 73 74 75 00 opqrstu/,
  );
});

pageTest(
  "a block is shown whole, and only a pointer that outlived it looks wrong",
  pageFor(
    "heap.cpp",
    `#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>
struct Shape { int id = 1; };
struct Box : Shape { int side = 2; };
int main() {
  int* grown = (int*)calloc(2, sizeof(int));
  char* word = (char*)malloc(16);
  grown[1] = 5;
  grown = (int*)realloc(grown, 8 * sizeof(int));
  sscanf("300 hello", "%d %s", &grown[3], word);
  long* fresh = new long[2];
  std::string* names = new std::string[2]{"a", "b"};
  Box* box = new Box;
  int* gone = new int(4);
  delete gone;
  int* copy = gone;
  std::vector<int> reuser{9};
  int* fine = reuser.data();
  std::set<int> pair{1, 2};
  int (*start)() = main;
  return 0;
}`,
  ),
  async (page) => {
    await runToLine(page, 24);
    const slots = (await texts(page, ".slot")).map((text) => text.replace(/^\S+ | rbp-\S+$/g, ""));
    for (const expected of [
      "int[8] heap {0, 5, ?, 300, ?, ?, ?, ?}",
      'char[16] heap "hello"',
      "long[2] heap not set yet",
      'std::string[2] heap {"a", "b"}',
      "Box heap {id = 1, side = 2}",
      "int heap freed",
      "pair local {2 elements}",
    ]) {
      assert.ok(slots.includes(expected), `${expected} is not among\n${slots.join("\n")}`);
    }
    assert.match(slots.join("\n"), /^start local \w+ points to main$/m);
    const [, address] = /^gone local (\w+)/m.exec(slots.join("\n"));
    assert.deepEqual(
      slots.filter((text) => text.includes(address)),
      [
        `gone local ${address} points to freed memory`,
        `copy local ${address} points to freed memory`,
        `fine local ${address}`,
      ],
    );

    await press(page, "a");
    const [stack, heap] = await page.$$eval("#frames > div", (all) =>
      all.map((it) => it.getBoundingClientRect().toJSON()),
    );
    assert.ok(heap.left > stack.right && !(await page.isVisible("#assembly")));
    assert.equal(await page.locator("#arrows .dangling").count(), 2);
    assert.doesNotMatch(await textOf(page, "#stack"), /padding|temporary|saved register/);
    assert.match(await textOf(page, "#stack"), /reuser vector<int> \{9\}/);
  },
);

pageTest(
  "reading a variable does not set it, though a library that has its address may",
  pageFor(
    "unset.cpp",
    `#include <cstdio>
#include <string>
int main() {
  int never, scanned;
  sscanf("0", "%d", &scanned);
  size_t size = std::string("nameless").size();
  int copy = never + scanned;
  return 0;
}`,
  ),
  async (page) => {
    await runToLine(page, 7);
    await press(page, "ArrowRight", "ArrowRight", "ArrowDown");
    const stack = await textOf(page, ".slot");
    assert.match(stack, /never local not set yet/);
    assert.match(stack, /scanned local 0/);
    assert.doesNotMatch(stack, /written from outside/);
    const sentences = [];
    for (let back = 0; back < 4; back++) {
      sentences.push(await textOf(page, "#sentence"));
      await press(page, "ArrowLeft");
    }
    assert.match(sentences.join(), /loaded never \(not set yet\) into/);
  },
);

pageTest(
  "a pointer into another thread's frame brings that frame along",
  pageFor(
    "threads.c",
    `#include <pthread.h>
void *work(void *shared) {
  return shared;
}
int main(void) {
  pthread_t thread;
  int mine = 7;
  pthread_create(&thread, 0, work, &mine);
  return pthread_join(thread, 0);
}`,
  ),
  async (page) => {
    await runToLine(page, 3);
    assert.match(
      await textOf(page, "#stack"),
      /points to main's mine .*In thread 1 .* mine local 7/,
    );
    assert.equal(await page.locator("#arrows .pointer").count(), 1);
  },
);

pageTest(
  "in optimised code, a variable is said to be in a register only while it is",
  pageFor(
    "optimised.c",
    `#include <stdio.h>
__attribute__((noipa)) int show(int value) { return putchar(value) + value; }
int main(int count, char **words) { return show(count + 64) + count; }`,
    "--cflags",
    "-O2",
  ),
  async (page) => {
    const claims = await page.evaluate(() => {
      const all = [];
      const rows = (selector) => [...document.querySelectorAll(selector)].map((it) => it.innerText);
      document.getElementById("all-registers").click();
      for (let step = 0; step < document.getElementById("position").max; step++) {
        dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        for (const slot of rows(".slot")) {
          const [, name, value] = /^in (\w+)\s+\w+ parameter\s+(\d+)\s*$/.exec(slot) ?? [];
          if (name) all.push([value, rows("#registers tr").find((it) => it.startsWith(name))]);
        }
      }
      return all;
    });
    assert.ok(claims.length > 5);
    for (const [value, register] of claims) assert.equal(register.split(/\s+/)[1], value);
  },
);

pageTest(
  "a checker's finding is shown at its step",
  pageFor("lost.s", "main: li s0, 7\n jal f\n li a7, 10\n ecall\nf: li s0, 3\n ret\n", "--check"),
  async (page) => {
    assert.equal(await textOf(page, "#notes"), "");
    await press(page, "w");
    assert.match(await textOf(page, "#notes .finding"), /s0 changed from 7 to 3/);
    assert.match(await textOf(page, "#source .ran"), /6 ret$/);
  },
);

const markup = "</script><!--<img src=x onerror=alert(1)>";
pageTest(
  "a user's text stays text, however it was saved",
  pageFor(
    "a <b>.c",
    Buffer.from(
      `#include <stdio.h>\r\n// ${markup} caf\xe9\r\nint main(void) {\r\n  char *s = "${markup}";\r\n  puts(s);\r\n}`,
      "latin1",
    ),
  ),
  async (page) => {
    await press(page, "c");
    assert.equal(await textOf(page, "#source-1"), `2 // ${markup} café`);
    for (const panel of ["#stack", "#sentence", "#calls"])
      assert.ok((await textOf(page, panel)).includes(markup));
    await press(page, "End");
    assert.equal(await textOf(page, "#output"), markup);
    assert.equal(await page.locator("img").count(), 0);
  },
);

pageTest(
  "endless recursion is folded and explained",
  pageFor(
    "deep.c",
    "int down(int n) { return down(n + 1) + 1; }\nint main(void) { return down(0); }\n",
    "--max-steps",
    "9000",
  ),
  async (page) => {
    await press(page, "End");
    assert.match(await textOf(page, "#notes"), /stack overflow/i);
    const before = (await frames(page)).length;
    await page.click("#stack .more");
    assert.ok(before < 12 && (await frames(page)).length > before);
  },
);

test("it fits a laptop and a projector, in light and dark", async () => {
  const looks = [];
  for (const [width, height, colorScheme] of [
    [1024, 640, "light"],
    [1920, 1080, "dark"],
  ]) {
    const page = await open(browser, pointers, "#step=40", {
      viewport: { width, height },
      colorScheme,
    });
    const look = () =>
      page.evaluate(() => {
        const { scrollWidth, scrollHeight } = document.documentElement;
        return { size: [scrollWidth, scrollHeight], ink: getComputedStyle(document.body).color };
      });
    assert.deepEqual((await look()).size, [width, height]);
    looks.push((await look()).ink);
    await press(page, "t");
    looks.push((await look()).ink);
    await page.close();
  }
  assert.notEqual(looks[0], looks[1]);
  assert.deepEqual(looks.slice(2), [looks[1], looks[0]]);
});

test("a page that is damaged says so", async () => {
  const path = join(folder, "damaged.html");
  writeFileSync(path, readFileSync(factorial, "utf8").replace(/(octet-stream">.{200}).{40}/, "$1"));
  await assert.rejects(open(browser, path), /This page is damaged/);
});

test("the steps view marks the active frame, and has printf only after fact", () => {
  const { stdout } = cairn("view", "fact.c.cairn", "--format", "steps");
  const calls = [5, 4, 3, 2, 1].map((n) => `fact(n=${n})`);
  const print = 'printf("%i\\n", 120)';
  assert.deepEqual(stdout.match(/^(push|pop) .*/gm), [
    "push main()",
    ...calls.map((call) => `push ${call}`),
    ...[1, 2, 6, 24, 120].map((result, index) => `pop ${calls[4 - index]} = ${result}`),
    `push ${print}`,
    `pop ${print} = 4`,
    "pop main() = 0",
  ]);
  assert.match(stdout, /^push printf.*\n {4}main\(\)\n {2}> printf.*\(active\)\npop/m);
  assert.match(stdout, /`leave` gave up the frame: rsp moved up 24 bytes, and rbp is the caller's/);
  assert.match(stdout, /`pop` restored the caller's rbp/);
  assert.match(stdout, /^ +0x\w+ +4 +parameter n +not set yet$/m);
});
