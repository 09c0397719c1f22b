//! The words that names are made of, and what each says about a value.

use crate::bytes::{self, ALNUM, DIGIT};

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
         rootpw bindpw sshpass contrasena senha wachtwoord",
    ),
    (Role::Pass, "pass pwd pw psw"),
    (Role::Secret, "secret secretkey psk"),
    (
        Role::Token,
        "sessionid jsessionid phpsessid \
         token apikey credential credentials creds cred auth authorization authentication bearer accesskey \
         privatekey privkey appkey authkey apikeys",
    ),
    (
        Role::Key,
        "key keys tokens secrets passwords salt pepper cookie session sessid sid sig \
         hmac pat jwt oauth sk ak basic license licence mnemonic otp totp",
    ),
    (
        Role::Qualifier,
        "api access private priv app application client master admin account signing sign encryption encrypt \
         decryption crypto cipher aes subscription service shared preshared consumer write ingest ingestion deploy \
         db database smtp mail email user root mysql pg postgres redis mongo ftp proxy ldap login server storage \
         webhook integration developer personal security rest sdk bot refresh management insert routing wifi wpa \
         rabbitmq keystore truststore sudo ssh become activation registration recovery unseal",
    ),
    (
        Role::Vendor,
        "abuseipdb accuweather activecampaign adafruit adobe adyen aftership agora aikido airbrake airship airtable \
         aiven akamai alchemy algolia alibaba alipay aliyun alphavantage amadeus amap ambee amplitude anthropic \
         apideck apiflash apify apilayer apollo appcenter appdynamics appsflyer artifactory asana assemblyai \
         atlassian autodesk aws aylien azure baichuan baidu bannerbear baremetrics basecamp beamer betterstack \
         bigcommerce binance bing bitbucket bitfinex bitly bitrise bittrex blockcypher blocknative braintree \
         brandfetch braze brevo browserstack browshot bugsnag buildkite bulksms buttercms calendly campaignmonitor \
         canva censys cerebras chargebee chatwoot checkly checkr circleci civo clarifai clearbit clicksend clickup \
         clockify cloudant cloudconvert cloudflare cloudinary cloudsmith codacy codeclimate codecov cohere coinbase \
         coingecko coinmarketcap configcat confluent contentful convertkit couchbase coveralls crowdin crowdstrike \
         currencylayer customerio dashscope databox databricks datadog dataiku deepgram deepl deepseek deno devcycle \
         digitalocean dingtalk discord disqus dockerhub docusign doppler droneci dropbox duffel dynatrace easypost \
         ebay elasticemail elevenlabs etherscan etsy eventbrite exoscale facebook fastly feishu figma finicity \
         finnhub firebase firecrawl fireworks fivetran flickr flutterwave forgejo foursquare freshbooks freshdesk \
         fullstory gandi gaode gemini geoapify getresponse giphy gitea gitee gitguardian gitlab gitter gocardless \
         godaddy grafana greptile groq gumroad hashicorp helpscout heroku hetzner honeycomb huawei hubspot \
         huggingface ibm ibmcloud imagekit influx influxdb infobip infura insightly instagram intercom ionic ipdata \
         ipgeolocation ipinfo ipstack iterable jenkins jfrog jira jotform jumpcloud kaggle kagi kickbox klaviyo \
         kraken kucoin langchain langfuse langsmith lark lastfm launchdarkly leanplum lemlist linkedin linode \
         livekit lob locationiq logdna loggly logz logzio lokalise looker mailchimp mailerlite mailersend mailgun \
         mailjet mailtrap mandrill mapbox mapquest maptiler marketo mattermost meraki mergify messagebird midtrans \
         minimax miro mistral mixpanel moonshot moralis mouseflow namecheap nasa netbox netlify newrelic newsapi \
         nexmo ngrok notion nuget nylas nytimes okta ollama omdb onelogin onesignal onfido openai opencage \
         openrouter openweather openweathermap opsgenie optimizely ovh pagerduty pastebin paypal paystack pendo \
         perplexity pexels pinata pinecone pingdom pinterest pipedrive pivotal pixabay plaid planetscale plivo podio \
         posthog postman postmark prefect pubnub pulumi pushbullet pusher pushover qdrant qiniu quicknode rapidapi \
         raygun razorpay rebrandly recaptcha recurly reddit ringcentral roboflow rollbar runpod salesforce samsara \
         saucelabs scaleway scalr scraperapi scrapingbee securitytrails semgrep sendbird sendgrid sendinblue sentry \
         serpapi shippo shodan shopify shutterstock siliconflow sinch slack smartsheet smartystreets snowflake snyk \
         softlayer sonar sonarcloud sonarqube sourcegraph sparkpost splunk spotify squarespace statuscake statuspage \
         storyblok strava stripe stytch sumo sumologic supabase surveymonkey tableau tailscale tavily teamcity \
         telegram telnyx tencent textmagic ticketmaster tmdb todoist togetherai toggl tomtom transifex travis trello \
         tumblr twilio twitch twitter typeform typesense ucloud unsplash upcloud uploadcare upstage upstash \
         uptimerobot urlscan userflow vercel vimeo virustotal volcengine vonage vultr wakatime wandb weatherapi \
         weatherbit weatherstack weaviate webex webflow webscraping wechat weixin whoxy wistia workato workos wrike \
         xai xfyun yandex yelp youdao youtube zapier zendesk zenrows zerobounce zerotier zhipu zoho zuplo",
    ),
    (
        Role::Public,
        "public pub publishable foreign sort cache partition idempotency page next continuation pagination sync csrf \
         xsrf cursor row object bucket map lookup index site gpg pgp host cancellation resume verifying dedup unique \
         translation registry has is kms dkim",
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
         variable var src href",
    ),
    (
        Role::Filler,
        "value val str string data base b hex raw plain encoded prod production dev development test staging stage \
         live sandbox local old new default current primary secondary confirm confirmation again v is was here \
         the my your for to of env",
    ),
    (
        Role::StandIn,
        "example sample dummy fake mock redacted masked hidden removed changeme changeit change replace replaceme \
         enter paste todo fixme tbd xxx foo foobar invalid wrong some short notreal bogus",
    ),
];

const SLOTS: usize = 4096;

/// An open-addressed table of each word's hash, with its place in [`WORDS`] in the low byte.
static TABLE: [u64; SLOTS] = {
    let (mut table, mut list) = ([0; SLOTS], 0);
    while list < WORDS.len() {
        let mut rest = WORDS[list].1.as_bytes();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let hash = hash(rest.split_at(length).0);
            let mut slot = (hash >> 52) as usize;
            while table[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            table[slot] = hash | list as u64;
            rest = rest.split_at(if length < rest.len() { length + 1 } else { length }).1;
        }
        list += 1;
    }
    table
};

const fn hash(word: &[u8]) -> u64 {
    let (mut hash, mut index) = (0u64, 0);
    while index < word.len() {
        hash = hash.rotate_left(7) ^ (word[index] | 0x20) as u64;
        index += 1;
    }
    hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) & !0xff
}

/// The first role listed for `word`, whatever its case.
fn listed(word: &[u8]) -> Role {
    let hash = hash(word);
    let mut slot = (hash >> 52) as usize;
    while TABLE[slot] != 0 {
        if TABLE[slot] & !0xff == hash {
            return WORDS[(TABLE[slot] & 0xff) as usize].0;
        }
        slot = (slot + 1) % SLOTS;
    }
    Role::Unknown
}

/// The role of a word, which may be two run together, as in `PGPASSWORD`.
pub(crate) fn role(word: &[u8]) -> Role {
    let role = listed(word);
    if role != Role::Unknown || word.len() < 5 {
        return role;
    }
    let stem = |ending: &str| bytes::ends(word, ending).then(|| listed(&word[..word.len() - ending.len()]));
    let is_qualified =
        |ending| matches!(stem(ending), Some(Role::Qualifier | Role::Vendor | Role::Secret | Role::Token | Role::Key));
    match word[word.len() - 1] | 0x20 {
        b'd' if stem("password").or(stem("passwd")).is_some() || is_qualified("pwd") => Role::Password,
        b's' if is_qualified("pass") => Role::Password,
        b'n' if stem("token") == Some(Role::Public) => Role::Label,
        b'n' if stem("token").is_some() => Role::Token,
        b't' if stem("secret").is_some() => Role::Secret,
        b'y' if stem("secretkey").is_some() => Role::Secret,
        b'y' if stem("apikey").or(stem("accesskey")).is_some() || is_qualified("key") => Role::Token,
        _ => Role::Unknown,
    }
}

/// The words of `text`, last first, each with where it starts. Digits and changes of case divide words too.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut end = text.len();
    std::iter::from_fn(move || {
        end = text[..end].iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let is_lower = text[end - 1].is_ascii_lowercase();
        let same_case = |byte: &&u8| if is_lower { byte.is_ascii_lowercase() } else { byte.is_ascii_uppercase() };
        let mut start = end - text[..end].iter().rev().take_while(same_case).count();
        start -= usize::from(is_lower && bytes::before(text, start).is_ascii_uppercase());
        let word = &text[start..end];
        end = start;
        Some((start, word))
    })
}

/// Whether `text` is one of the space-separated `list`, whatever its case and with any one digit after it.
pub(crate) fn is_among(text: &[u8], list: &str) -> bool {
    let text = &text[..DIGIT.start(text, text.len(), 1)];
    ALNUM.has(bytes::at(text, 0))
        && list.as_bytes().split(|&byte| byte == b' ').any(|word| word.eq_ignore_ascii_case(text))
}
