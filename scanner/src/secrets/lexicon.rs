//! The words that names are made of, and what each says about a value.

use crate::bytes::{self, DIGIT, LETTER, LOWER, UPPER};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Password,
    /// Means a password after a [`Role::Qualifier`], and often something else alone.
    Pass,
    /// A secret that a person may have made up.
    Secret,
    /// A secret that a service issued.
    Token,
    /// Means a secret after a [`Role::Qualifier`], and mostly something else alone.
    Key,
    Qualifier,
    Vendor,
    /// Makes the key or token after it harmless.
    Public,
    /// At the end of a name, says that the value is something about a secret, or no secret at all.
    Label,
    /// Changes nothing at the end of a name.
    Filler,
    /// Marks a value in documentation.
    StandIn,
    Unknown,
}

impl Role {
    /// Whether the word can name a secret.
    pub fn is_keyword(self) -> bool {
        matches!(self, Self::Password | Self::Pass | Self::Secret | Self::Token | Self::Key)
    }
}

const WORDS: [(Role, &str); 11] = [
    (
        Role::Password,
        "password passwd passphrase passcode passwort pswd pword passw requirepass masterauth storepass keypass \
         rootpw bindpw sshpass contrasena senha passe authtok pwd psw psk wachtwoord kennwort heslo parola \
         salasana mdp",
    ),
    (Role::Pass, "pass pw clave"),
    (Role::Secret, "secret secretkey mnemonic"),
    (
        Role::Token,
        "appid sessionid jsessionid phpsessid \
         token apikey credential credentials creds cred auth authorization authentication bearer accesskey \
         privatekey privkey appkey authkey apikeys",
    ),
    (
        Role::Key,
        "key keys tokens secrets passwords salt pepper cookie session sessid sid sig \
         hmac pat jwt oauth sk ak basic license licence otp totp",
    ),
    (
        Role::Qualifier,
        "api access private priv app application client master admin account signing sign encryption encrypt \
         decryption crypto cipher aes subscription service shared preshared consumer write ingest ingestion deploy \
         db database smtp mail email user root mysql pg postgres redis mongo ftp proxy ldap login server storage \
         webhook integration developer personal security rest sdk bot refresh management insert routing wifi wpa \
         rabbitmq sql mssql oracle keystore truststore sudo ssh become activation registration recovery unseal",
    ),
    (
        Role::Vendor,
        "ably abuseipdb accuweather activecampaign adafruit adobe adyen aftership agora aikido airbrake airbyte \
         airship airtable airweave aiven akamai akeyless alchemy algolia algorand alibaba alipay aliyun alphavantage \
         amadeus amap ambee amplitude ankr anthropic anyscale apideck apidog apiflash apify apilayer apollo \
         apollographql appcenter appdynamics appsflyer appwrite arcgis artifactory asana assemblyai atlassian authy \
         autodesk avalara aws aylien azure backblaze baichuan baidu bamboohr bannerbear baremetrics basecamp baseten \
         beamer betterstack bigcommerce binance bing bitbucket bitfinex bitly bitmex bitpay bitrise bitstamp bittrex \
         bitwarden blockcypher blocknative bluesky braintree brandfetch braze brevo browserstack browshot bscscan \
         bugsnag buildkite bulksms buttercms bybit calendly campaignmonitor canva cartesia censys cerebras chargebee \
         chargify chatwoot checkly checkr circleci civo clarifai clearbit clickhouse clicksend clickup clockify \
         cloudant cloudconvert cloudflare cloudinary cloudmersive cloudsmith cockroach codacy codeclimate codecov \
         codemagic codeship cohere coinbase coingecko coinmarketcap configcat confluent constantcontact contentful \
         convertkit couchbase coveralls cronitor crowdin crowdstrike currencylayer customerio dailymotion darksky \
         dashscope databox databricks datadog dataiku deepai deepgram deepinfra deepl deepseek deno deribit detectify \
         devcycle dialogflow digitalocean dingtalk discogs discord disqus dockerhub docparser docusign doppler \
         droneci dropbox duffel dwolla dynatrace easypost easyship ebay elasticemail elevenlabs emailjs etherscan \
         etsy eventbrite evernote exoscale facebook fastly feishu figma finicity finnhub firebase firecrawl fireworks \
         fivetran flagsmith flickr flightaware flutterwave forgejo formspree foursquare freshbooks freshdesk \
         freshsales freshservice fullstory fxmarket gandi gaode gateio gemini geoapify geocodio getresponse getstream \
         giphy gitbook gitea gitee gitguardian gitlab gitter gocardless godaddy googlemaps gorgias grafana \
         graphhopper greptile groq gumroad gusto hashicorp hasura helius helpscout heroku hetzner honeycomb hotjar \
         huawei hubspot huggingface humio huobi ibm ibmcloud ifttt imagekit imgbb imgur infisical influx influxdb \
         infobip infura inngest insightly instagram instana intercom invoiceocean ionic ipdata ipgeolocation ipinfo \
         ipstack iterable jenkins jfrog jina jira jotform jumpcloud justcall kaggle kagi kakao keycloak kibana \
         kickbox klarna klaviyo kraken kucoin langchain langfuse langsmith lark lastfm launchdarkly leanplum lemlist \
         lemonsqueezy lightstep linkedin linode liveblocks livechat livekit lob locationiq logdna loggly logz logzio \
         lokalise looker mailboxlayer mailchimp mailerlite mailersend mailgun mailjet mailtrap mandrill mapbox \
         mapquest maptiler marketo marketstack mastodon mattermost meilisearch meraki mergify messagebird metabase \
         midtrans minimax miro mistral mixpanel mollie mongodbatlas moonshot moosend moralis mouseflow namecheap nasa \
         naver netbox netlify newrelic newsapi nexmo ngrok notion nuget nutritionix nylas nytimes okta ollama omdb \
         omnisend onelogin onesignal onfido onfleet openai opencage openexchangerates openrouter openweather \
         openweathermap opsgenie optimizely oura ovh pagerduty pandadoc papertrail pastebin paypal paystack payu \
         pendo percy perplexity pexels pinata pinecone pingdom pinterest pipedrive pivotal pixabay plaid planetscale \
         plivo podio poeditor poloniex posthog postman postmark postmarkapp prefect promptlayer pubnub pulumi \
         purestake pushbullet pusher pushover qdrant qiniu quandl quickbooks quicknode rapidapi rawg raygun razorpay \
         rebrandly recaptcha recurly redash reddit retool revenuecat ringcentral roboflow rocketchat rollbar runpod \
         salesforce salesloft samsara saucelabs scaleway scalr scraperapi scrapingbee screenshotlayer securitytrails \
         selectel semgrep sendbird sendgrid sendinblue sendpulse sentry serpapi serper servicenow shipengine shippo \
         shipstation shodan shopify shutterstock signalwire siliconflow sinch skyscanner slack smartsheet \
         smartystreets smooch smsapi snowflake snyk softlayer sonar sonarcloud sonarqube soundcloud sourcegraph \
         sparkpost splunk spoonacular spotify squarespace stackhawk statsig statuscake statuspage storyblok strapi \
         strava streamlabs stripe stytch sumo sumologic sumsub supabase surveymonkey tableau tailscale tavily taxjar \
         teamcity telegram telnyx tencent testrail textmagic ticketmaster tiktok tinify tinybird tmdb todoist \
         togetherai toggl tomtom trakt transifex travis trello tripadvisor tumblr turso twelvedata twilio twitch \
         twitter typeform typesense ucloud unsplash upcloud uploadcare upstage upstash uptimerobot uptrace urlscan \
         userflow veracode vercel viber vimeo virustotal voiceflow volcengine vonage voyageai vultr wakatime walmart \
         wandb weatherapi weatherbit weatherstack weaviate webex webflow webhookrelay webscraping wechat weixin \
         whatsapp whoxy wistia wolfram wolframalpha woocommerce wordnik workato workos wrike wunderground xai xendit \
         xero xfyun yahoo yandex yelp youdao youtrack youtube yubico zabbix zapier zendesk zenhub zenrows zeplin \
         zerobounce zerotier zhipu zillow zoho zuplo",
    ),
    (
        Role::Public,
        "public pub publishable foreign sort cache partition idempotency page next continuation pagination sync csrf \
         xsrf cursor row object bucket map lookup index site gpg pgp host cancellation resume verifying dedup unique \
         translation registry has is kms dkim recv dedupe",
    ),
    (
        Role::Label,
        "id ids uuid guid name names file filename path dir directory folder url uri endpoint type kind hash sha md \
         digest checksum integrity commit rev revision etag fingerprint thumbprint version length len size count \
         address addr arn alias ref label trace span request nonce iv pubkey publickey cert certificate prompt hint \
         field pattern regex format policy error message msg title description placeholder text header param method \
         mode algorithm alg scheme timeout ttl expiry expires expiration date time at prefix suffix selector class \
         helper command cmd provider store enabled required region domain tag image signature ciphertext plaintext \
         tx txn username sum sock socket release tenant project branch build ct pt chars charset alphabet event \
         variable var src href const",
    ),
    (
        Role::Filler,
        "value val str string data base b hex raw plain encoded prod production dev development test staging stage \
         live sandbox local old new default current primary secondary confirm confirmation again v is was here \
         the my your for to of env static readonly export",
    ),
    (
        Role::StandIn,
        "example sample dummy fake mock redacted masked hidden removed changeme changeit change replace replaceme \
         enter paste todo fixme tbd xxx foo foobar invalid wrong some short notreal bogus aqui hier votre dein",
    ),
];

static TABLE: Table<4096> = {
    let (mut table, mut list) = (Table::of(""), 0);
    while list < WORDS.len() {
        table.add(WORDS[list].1, list as u8);
        list += 1;
    }
    table
};

/// Words of either case, by their hashes, with open addressing. The low byte of a slot is the word's tag.
pub(crate) struct Table<const SLOTS: usize>([u64; SLOTS]);

/// A short list of words.
pub(crate) type List = Table<128>;

impl<const SLOTS: usize> Table<SLOTS> {
    /// The `words`, which spaces separate.
    pub const fn of(words: &str) -> Self {
        let mut table = Self([0; SLOTS]);
        table.add(words, 0);
        table
    }

    const fn add(&mut self, words: &str, tag: u8) {
        let mut rest = words.as_bytes();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let (word, after) = rest.split_at(length);
            let (slot, hash) = self.slot(word);
            if self.0[slot] == 0 {
                self.0[slot] = hash | tag as u64;
            }
            rest = after.trim_ascii_start();
        }
    }

    /// The slot that has `word`, or else is free for it, and its hash.
    #[inline]
    const fn slot(&self, word: &[u8]) -> (usize, u64) {
        let (mut hash, mut index) = (1u64, 0);
        while index < word.len() {
            hash = hash.rotate_left(7) ^ (word[index] | 0x20) as u64;
            index += 1;
        }
        hash = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) & !0xff;
        let mut slot = (hash >> (64 - SLOTS.ilog2())) as usize;
        while self.0[slot] != 0 && self.0[slot] & !0xff != hash {
            slot = (slot + 1) % SLOTS;
        }
        (slot, hash)
    }

    #[inline]
    fn tag(&self, word: &[u8]) -> Option<u8> {
        let entry = if word.len() > 20 { 0 } else { self.0[self.slot(word).0] };
        (entry != 0).then_some(entry as u8)
    }

    /// Whether `text` is one of the words, with any one digit after it.
    pub fn has(&self, text: &[u8]) -> bool {
        self.tag(&text[..DIGIT.start(text, text.len(), 1)]).is_some()
    }
}

/// Whether a text is one of the words of a literal list.
macro_rules! is_among {
    ($text:expr, $words:expr) => {{
        static LIST: $crate::secrets::lexicon::List = $crate::secrets::lexicon::List::of($words);
        LIST.has($text)
    }};
}
pub(crate) use is_among;

/// The first role listed for `word`.
#[inline]
fn listed(word: &[u8]) -> Role {
    TABLE.tag(word).map_or(Role::Unknown, |list| WORDS[usize::from(list)].0)
}

/// The role of a word, which may be two run together, as in `PGPASSWORD`.
#[inline]
pub(crate) fn role(word: &[u8]) -> Role {
    let role = listed(word);
    let may_be_joined =
        word.len() >= 4 && matches!(word[word.len() - 1] | 0x20, b'd' | b'i' | b'n' | b's' | b't' | b'w' | b'y');
    if role == Role::Unknown && may_be_joined { role_of_joined(word) } else { role }
}

fn role_of_joined(word: &[u8]) -> Role {
    const PASSAGES: &str = "encompass trespass overpass underpass highpass bandpass renderpass multipass";
    let stem = |ending: &str| bytes::ends(word, ending).then(|| listed(&word[..word.len() - ending.len()]));
    let is_qualified =
        |ending| matches!(stem(ending), Some(Role::Qualifier | Role::Vendor | Role::Secret | Role::Token | Role::Key));
    match word[word.len() - 1] | 0x20 {
        b'd' if stem("password").or(stem("passwd")).is_some() || is_qualified("pwd") => Role::Password,
        b'i' if word.len() >= 8 && stem("api").is_some() => Role::Vendor,
        b'w' if is_qualified("pw") => Role::Password,
        b's' if is_qualified("pass") => Role::Password,
        b's' if word.len() >= 8 && stem("pass").is_some() && !is_among!(word, PASSAGES) => Role::Pass,
        b'n' if stem("token") == Some(Role::Public) => Role::Label,
        b'n' if stem("token").is_some() => Role::Token,
        b't' if stem("secret").is_some() => Role::Secret,
        b'y' if stem("secretkey").is_some() => Role::Secret,
        b'y' if stem("apikey").or(stem("accesskey")).is_some() || is_qualified("key") => Role::Token,
        b'y' if word.len() >= 9 && stem("key") == Some(Role::Unknown) => Role::Key,
        _ => Role::Unknown,
    }
}

/// Whether a `word` makes the value that it is in read as the name of a secret. Some keywords are food too.
pub(crate) fn names_secrets(word: &[u8]) -> bool {
    role(word).is_keyword() && !is_among!(word, "pepper cookie basic pat")
}

/// The words of `text`, last first, each with where it starts. Digits and changes of case divide words too.
pub(crate) fn words(text: &[u8]) -> Words<'_> {
    Words(text)
}

#[derive(Clone)]
pub(crate) struct Words<'a>(&'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = (usize, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut text = self.0;
        while !LETTER.has(*text.last()?) {
            text = &text[..text.len() - 1];
        }
        let mut start = LOWER.start(text, text.len(), usize::MAX);
        start = UPPER.start(text, start, if start == text.len() { usize::MAX } else { 1 });
        self.0 = &text[..start];
        Some((start, &text[start..]))
    }
}
