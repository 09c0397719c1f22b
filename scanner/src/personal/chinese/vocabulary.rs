//! Characters and pairs of characters. A longer word is known by its last two.

use crate::personal::lexicon::{Lexicon, Roles};

/// A name follows.
pub(super) const LABEL: Roles = 1;
/// A name may follow.
pub(super) const ROLE: Roles = 1 << 1;
/// A name may come before.
pub(super) const TITLE: Roles = 1 << 2;
/// Ends a company's name.
pub(super) const COMPANY: Roles = 1 << 3;
/// Ends a name only after a place or a brand.
pub(super) const INSTITUTION: Roles = 1 << 4;
pub(super) const ADDRESS_LABEL: Roles = 1 << 5;
pub(super) const ANCHORS: Roles = LABEL | ROLE | TITLE | COMPANY | INSTITUTION | ADDRESS_LABEL;
/// A surname that seldom starts an ordinary word.
pub(super) const SURNAME: Roles = 1 << 6;
/// A surname that often does.
pub(super) const RARE_SURNAME: Roles = 1 << 7;
/// An ordinary word that starts with a surname.
pub(super) const NO_NAME: Roles = 1 << 8;
/// Grammar, or a word that leads up to a name or follows one.
pub(super) const BREAK: Roles = 1 << 9;
/// A place, or the brand of a bank or university.
pub(super) const PLACE: Roles = 1 << 10;
/// Ends a province, city, district or town.
pub(super) const DIVISION: Roles = 1 << 11;
/// Ends the name of a road or an estate.
pub(super) const ROAD: Roles = 1 << 12;

pub(super) const LISTS: &[(Roles, &str)] = &[
    (LABEL, "姓名 我叫 他叫 她叫 户名 系人 责人 件人 货人 办人 请人 卡人 表人 保人 款人 事人 托人 护人 租人 絡人"),
    (
        ROLE | BREAK,
        "客户 患者 病人 员工 用户 作者 原告 被告 告人 医生 医师 经理 同事 学生 联系 名字 名叫 法人 乘客 旅客 业主 我是 本人 家属 父亲 母亲
         配偶 甲方 乙方 发给 交给 转给 通知 感谢",
    ),
    (TITLE | BREAK, "先生 女士 小姐 老师 医生 经理 同学 律师 教授 主任 同志 博士 的电 的手 的身 的邮 的住 的银"),
    (COMPANY, "公司 集团 集團 务所"),
    (INSTITUTION, "银行 医院 大学 学院 中学 小学 究院 究所 证券"),
    (ADDRESS_LABEL | BREAK, "地址 住址 家住 住在 寄到 寄往 送到 住所"),
    (
        SURNAME,
        "王 李 张 刘 陈 杨 黄 赵 吴 周 徐 孙 马 朱 胡 郭 何 林 罗 郑 梁 谢 宋 唐 许 韩 冯 邓 曹 彭 曾 肖 田 董 袁 潘 蒋 蔡 杜 叶 苏 魏 吕
         丁 沈 姚 卢 姜 崔 钟 谭 陆 汪 范 廖 贾 夏 韦 邹 孟 熊 秦 邱 江 尹 薛 闫 雷 侯 龙 史 陶 黎 贺 顾 毛 郝 龚 邵 钱 覃 戴 莫 孔 汤 康
         乔 赖 庞 樊 殷 翟 倪 聂 鲁 岳 葛 俞 柳 邢 齐 梅 祝 焦 耿 裴 霍 詹 柯 阮 傅 萧 阎 滕 邬 窦 褚 娄 岑 張 劉 陳 楊 黃 趙 吳 孫 鄭 謝
         欧阳 司马 上官 诸葛 司徒 皇甫 慕容 令狐 夏侯 尉迟 公孙 长孙 宇文",
    ),
    (
        RARE_SURNAME,
        "高 于 余 程 任 金 石 付 方 白 段 万 严 武 向 常 温 施 文 牛 洪 易 安 颜 庄 章 伍 申 欧 毕 纪 舒 包 左 关 童 盛 凌 单 宁 苗 涂 成
         季 路 蓝 管 时 游 尚 符 华 房 卫 甘 解 曲 冉 项 谷 辛 米 古 车 连 应 费 卓 兰 景 穆 柴 席 艾 全 明 东方 南宫",
    ),
    (
        NO_NAME,
        "王国 王者 王朝 张贴 张开 张图 张表 张卡 张量 陈述 陈列 陈旧 黄色 黄金 黄河 周期 周末 周围 周边 周年 周一 周二 周三 周四 周五 周六
         周日 周报 马上 马克 马路 马来 胡乱 何时 何处 何种 何在 罗列 罗马 郑重 郑州 谢谢 许多 许可 曾经 田地 董事 杜绝 叶子 叶节 苏州 钟表
         钟后 陆续 陆地 范围 范例 范式 夏天 夏季 夏令 江苏 江西 雷达 史上 顾客 顾问 毛病 毛利 钱包 康复 焦点 齐全 祝你 祝您 祝贺 孙子 林业
         高级 高度 方式 方法 方面 任务 任何 程序 文件 文本 文档 安全 安装 成功 成员 时间 常见 常用 关系 关于 包含 包括 单位 路径 管理 项目
         应该 应用 连接 全部 全名 全称 明确 解析 申请 符号 符合 余额 金额 付款 费用 章节",
    ),
    (
        BREAK,
        "的 是 在 与 和 及 或 为 由 向 对 从 给 于 了 把 被 让 到 就 这 那 该 我 你 您 他 她 们 个 请 跟 说 已 将 也 都 还 要 会 吗 呢 吧 等 去
         有 不 叫 找 至 各 某 每 男 女 今天 昨天 明天 电话 手机 邮箱 身份 来自 位于 表示 认为 负责 提交 确认 签署 签订 就职 任职 入职 加入
         代表 一家 两家 多家 这家 名称 单位 收购 成立 注册 委托 根据 按照 关于 通过 已经 目前 现任 现住 年龄 性别 处理 反馈 提供",
    ),
    (
        PLACE,
        "中国 北京 上海 天津 重庆 河北 山西 辽宁 吉林 黑龙 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃
         青海 台湾 内蒙 广西 西藏 宁夏 新疆 香港 澳门 广州 深圳 杭州 南京 苏州 成都 武汉 西安 长沙 郑州 青岛 济南 厦门 福州 合肥 宁波 无锡
         东莞 佛山 沈阳 大连 长春 哈尔 昆明 贵阳 南昌 南宁 太原 兰州 珠海 温州 招商 工商 建设 农业 交通 民生 兴业 浦发 中信 光大 华夏 平安
         广发 邮储 汇丰 渣打 花旗 清华 复旦 同济 南开 中山 协和 华西 湘雅",
    ),
    (DIVISION, "省 市 区 县 镇 乡 州 旗 區 縣"),
    (ROAD, "路 街 道 巷 弄 村 里 苑 园 胡同 小区 大厦 广场 公寓 中心"),
];

pub(super) static WORDS: Lexicon<2048> = Lexicon::new(LISTS);
