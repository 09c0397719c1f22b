/** Everything that the page says, in English and in Chinese. `{}` stands for a value. */

/** @type {Record<string, [string, string]>} */
const WORDS = {
  language: ["Language", "语言"],
  range: ["Period", "时间范围"],
  day: ["24 hours", "24 小时"],
  days: ["{} days", "{} 天"],
  findings: ["Findings", "检出"],
  refusals: ["Refusals", "拒绝"],
  quiet: ["None in this period", "此期间没有记录"],
  audit: ["Audit log", "审计日志"],
  verify: ["Verify", "校验"],
  verifying: ["Verifying…", "正在校验…"],
  intact: ["Chain intact: {} records", "哈希链完整：{} 条记录"],
  broken: ["Verification failed: {}", "校验未通过：{}"],
  export: ["Export CSV", "导出 CSV"],
  search: ["Search by session, rule, placeholder, model…", "按会话、规则、占位符、模型搜索…"],
  time: ["Time", "时间"],
  event: ["Event", "事件"],
  category: ["Category", "类别"],
  detail: ["Detail", "详情"],
  rule: ["Rule", "规则"],
  session: ["Session", "会话"],
  outcome: ["Outcome", "结果"],
  allEvents: ["All events", "全部事件"],
  allCategories: ["All categories", "全部类别"],
  noRecords: ["No records match.", "没有匹配的记录。"],
  older: ["Show older", "显示更早的记录"],
  preview: ["Preview", "脱敏预览"],
  previewNote: ["Nothing here is stored or sent", "此处的内容不会被保存或发送"],
  previewHint: ["Paste text to see what a model would get", "粘贴文本，查看模型会收到什么"],
  mode: ["Mode", "模式"],
  "mode.enforce": ["Enforce", "强制"],
  "mode.monitor": ["Monitor", "仅监控"],
  "stance.enforce": ["Enforcing", "保护中"],
  "stance.monitor": ["Monitoring only", "仅监控"],
  "stance.paused": ["Paused", "已暂停"],
  "stance.bypass": ["Bypassed", "已豁免"],
  "note.enforce": ["Findings are replaced and rules are applied.", "检出的内容会被替换，规则正在生效。"],
  "note.monitor": [
    "Findings and refusals are recorded, but nothing is replaced or refused. The sandbox stays on.",
    "只记录检出和拒绝，不替换也不拦截。沙箱仍然开启。",
  ],
  "note.paused": [
    "Rules and scanners are off until {}, or until “cordon resume”. The sandbox stays on.",
    "规则和扫描已暂停，将于 {} 或运行 “cordon resume” 后恢复。沙箱仍然开启。",
  ],
  "note.bypass": [
    "This workspace is exempt from rules, scanners and the audit log. The sandbox stays on.",
    "此工作区不经过规则、扫描和审计。沙箱仍然开启。",
  ],
  overridden: [
    "Saved, but a workspace's setting or --config decides this here.",
    "已保存，但此处由工作区设置或 --config 决定。",
  ],
  sessions: ["Live sessions", "活动会话"],
  noSessions: ["No sandbox is running.", "没有正在运行的沙箱。"],
  categories: ["Categories", "类别"],
  categoriesNote: ["Auto leaves a category to the scanning level.", "“自动”表示由扫描级别决定。"],
  auto: ["Auto", "自动"],
  on: ["On", "开"],
  off: ["Off", "关"],
  dictionary: ["Dictionary", "自定义词典"],
  termHint: ["A client or project name", "客户名、项目代号"],
  add: ["Add", "添加"],
  remove: ["Remove {}", "删除 {}"],
  savedIn: ["Settings are saved in", "设置保存在"],
  unreachable: [
    "The console has stopped. Run “cordon console” and open the new link.",
    "控制台已停止。请运行 “cordon console” 并打开新的链接。",
  ],

  "kind.secret": ["Secret", "密钥"],
  "kind.custom": ["Dictionary term", "词典词条"],
  "kind.idcard": ["ID card", "身份证"],
  "kind.bankcard": ["Bank card", "银行卡"],
  "kind.iban": ["IBAN", "国际银行账号"],
  "kind.ssn": ["SSN", "美国社保号"],
  "kind.phone": ["Phone", "电话"],
  "kind.email": ["Email", "邮箱"],
  "kind.org": ["Organisation", "机构"],
  "kind.address": ["Address", "地址"],
  "kind.name": ["Name", "人名"],
  "kind.finding": ["Finding", "检出"],
  "kind.decision": ["Tool call", "工具调用"],
  "kind.connection": ["Connection", "网络连接"],
  "kind.request": ["Model request", "模型请求"],
  "kind.start": ["Command started", "命令开始"],
  "kind.finish": ["Command ended", "命令结束"],
  "kind.control": ["User's control", "用户操作"],
  "kind.pause-skip": ["Skipped in a pause", "暂停期间跳过"],
  "kind.expiry": ["Old records deleted", "旧记录已清理"],
  "kind.recovery": ["Log recovered", "日志已恢复"],
  "kind.head-lost": ["Chain head lost", "链头丢失"],
  "kind.restore": ["Restoration", "回填"],
  "kind.allowed": ["Allowed", "已放行"],
  "kind.blocked": ["Blocked", "已拦截"],
  "kind.asked": ["Asked", "已询问"],
  "kind.replaced": ["Replaced", "已替换"],
  "kind.observed": ["Observed", "仅记录"],
  "kind.failed": ["Failed", "失败"],

  "number.status": ["exit {}", "退出码 {}"],
  "number.durationMs": ["{} ms", "{} 毫秒"],
  "number.restored": ["{} restored", "回填 {} 处"],
  "number.repaired": ["{} repaired", "修复 {} 处"],
  "number.left": ["{} left as written", "保留 {} 处"],
};

export const LANGUAGES = { en: "EN", zh: "中文" };

/** @returns {string} */
export function language() {
  return localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
}

/**
 * @param {string} key
 * @param {string | number} [value]
 */
export function say(key, value = "") {
  return (WORDS[key]?.[language() === "zh" ? 1 : 0] ?? key).replace("{}", () => value.toLocaleString());
}

/**
 * A name from the log, translated if the page knows it.
 * @param {string} name
 */
export function kind(name) {
  return `kind.${name}` in WORDS ? say(`kind.${name}`) : name;
}

/**
 * @param {number} time Milliseconds since 1970.
 * @param {Intl.DateTimeFormatOptions} parts
 */
export function when(time, parts) {
  return new Date(time).toLocaleString(language(), { hourCycle: "h23", ...parts });
}
