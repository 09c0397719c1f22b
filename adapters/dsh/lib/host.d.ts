// The parts of DeepSeek Harness that the plugin touches.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export type Block =
  | { type: "text" | "reasoning"; text: string }
  | { type: "image" }
  | { type: "tool-call"; id: string; name: string; arguments: string }
  | { type: "tool-result"; content: Block[] };

export interface Message {
  role: string;
  content: Block[];
  source: { kind: string };
}

export interface Session {
  header: { id: string; cwd?: string; parentSession?: string; origin?: string };
}

export interface Agent {
  session: Session;
}

export interface Execution {
  callId: string;
  name: string;
  arguments: Json;
  agent?: Agent;
}

export interface Result {
  isError: boolean;
  value?: Json;
  content: Block[];
  error?: { message: string };
  meta?: Json;
}

export type Permission = { kind: "allow" } | { kind: "deny" | "ask"; reason?: string };
export type Acceptance = { kind: "accept"; content?: Block[]; value?: Json } | { kind: "block"; feedback: Block[] };
export type Step = { kind: "enter"; messages: Message[] } | { kind: "reject" };

export interface Assembly {
  sections: { name: string; text: string }[];
  contexts: { name: string; text: string }[];
  variables: Record<string, string | undefined>;
}

export interface Generation {
  provider: string;
  model: string;
  messages: Message[];
  system?: string;
  sessionId?: string;
}

export type Chunk =
  | { type: "text-delta"; index: number; text: string }
  | { type: "block-end"; index: number; block: Block }
  | { type: "finish"; reason: { kind: string; failure?: { message: string; code: string } } }
  | { type: "block-start" | "reasoning-delta" | "tool-call-delta" | "usage" };

export interface SandboxPolicy {
  mode: string;
  workspaceRoot: string;
  sessionId?: string;
}

export interface Program {
  program: string;
  bindings: {
    global: string;
    functions: Record<string, (argument: Json) => Promise<Json>>;
    errorClass?: { name: string; memberNameProperty: string };
  }[];
  signal?: AbortSignal;
}

export interface ProgramResult {
  value?: Json;
  logs: string[];
  error?: { kind: string; message: string };
}

/** Where DSH found each variable when it started. */
interface LaunchEnvironment {
  get(name: string): { source: "process" | "project-env" | "user-env" } | undefined;
  getFrom(name: string, sources: string[]): { value: string } | undefined;
}

type Next<T> = () => Promise<T>;
type Dispatch = (dispatch: { agent?: Agent; content: Block[] }, next: Next<Block[]>) => Promise<Block[]>;

interface Events {
  "agent/pre-step": (step: { agent: Agent }, next: Next<Step>) => Promise<Step>;
  "system-prompt/assemble": (assembly: Assembly, context: { agent?: Agent }, next: Next<Assembly>) => Promise<Assembly>;
  "tools/pre-execute": (execution: Execution, next: Next<Permission>) => Promise<Permission>;
  "tools/execute": (execution: Execution, next: Next<Result>) => Promise<Result>;
  "tools/post-execute": (execution: Execution, result: Result, next: Next<Acceptance>) => Promise<Acceptance>;
  "tools/code-dispatch-log": Dispatch;
  "tools/ptc-dispatch-log": Dispatch;
  "llm/stream": (generation: Generation, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>;
}

export interface Context {
  on<E extends keyof Events>(event: E, listener: Events[E], options: { prepend: boolean; global: boolean }): void;
  provide(service: string, implementation: object): void;
  effect(start: () => () => unknown): void;
  inject(services: string[], use: (context: Context) => void): void;
  get(service: "sessions"): { get(id: string): Session | undefined } | undefined;
  get(service: "launchEnvironment"): LaunchEnvironment | undefined;
  get(service: "sessionPersistence"): { list(): Promise<Session["header"][]> } | undefined;
  get(service: "agents"): { get(id: string): Agent | undefined } | undefined;
  get(service: "sandboxPolicy"): { resolve(request: { session?: Session }): SandboxPolicy } | undefined;
  logger: { warn(message: string): void };
  llm: { stream(generation: Generation): AsyncIterable<Chunk> };
  tools: {
    register(tool: object): void;
    get(name: string, agent?: Agent): { parameters: { properties?: Record<string, object> } } | undefined;
  };
  commands: { register(command: object): void };
}
